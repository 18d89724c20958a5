"""What a link's own pings, its routers' reports and its polled ports say. It declares nothing."""
