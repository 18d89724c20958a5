"""One file for each kind of probe. Each has `async def probe(job: Job) -> Result`."""
