"""The page's files, from memory: from disk, each would wait several turns of a busy loop."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).parent / "page"
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


def page_routes() -> list[web.RouteDef]:
    index = _FOLDER / "index.html"
    files = {
        f"page/{path.relative_to(_FOLDER).as_posix()}": path
        for path in sorted(_FOLDER.rglob("*"))
        if path.suffix in _TYPES and path != index
    }
    # Told of every module at once, a browser need not find them import by import.
    preload = ", ".join(f"<{url}>; rel=modulepreload" for url in files if url.endswith(".js"))
    return [_route("", index, Link=preload), *(_route(url, path) for url, path in files.items())]


def _route(url: str, path: Path, **headers: str) -> web.RouteDef:
    body, headers["Content-Type"] = path.read_bytes(), _TYPES[path.suffix]

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, headers=headers)

    return web.get(f"/{url}", send)
