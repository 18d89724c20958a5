"""What routers say of their own ports: which component is meant, and whether it still holds."""
