"""How well, how quickly and from how few probes the broken component is named."""
