"""What following routes has found, and the paths that one probe has taken."""

from faultd.core.engine.sight import links_in_doubt
from faultd.core.engine.snapshot import Snapshot
from faultd.core.routing.findings import TakenPath, Way
from faultd.service.web.replies import MAX_LISTED, Json


def routes_answer(snapshot: Snapshot) -> Json:
    routing = snapshot.routing
    return {
        "followed": routing.followed,
        "traced_probes": routing.traced_probes,
        "cannot_trace": routing.cannot_trace,
        "bypassed": bypassed_links(snapshot),
        "differences": [
            {
                "kind": found.kind,
                "subject": found.subject,
                "probe": found.probe,
                "probes": found.probes,
                "time": found.seen_unix_s,
            }
            for found in routing.differences[:MAX_LISTED]
        ],
        "changes": [
            {"type": c.type, "time": c.time, "component": c.link, "probes": c.probes}
            for c in routing.changes[:MAX_LISTED]
        ],
    }


def bypassed_links(snapshot: Snapshot) -> list[Json]:
    doubted = set(links_in_doubt(snapshot))
    return [
        {
            "component": bypassed.link,
            "since": bypassed.since_unix_s,
            "health": bypassed.health,
            "in_doubt": bypassed.link in doubted,
        }
        for bypassed in snapshot.routing.bypassed[:MAX_LISTED]
    ]


def taken_path(path: TakenPath) -> Json:
    return {
        "since": path.since_unix_s,
        "until": path.until_unix_s,
        "out": _way(path.out),
        "back": _way(path.back),
    }


def _way(way: Way) -> Json:
    stages = [
        [
            {
                "component": h.link,
                "source": h.source,
                "target": h.target,
                "share": round(h.share, 6),
            }
            for h in stage
        ]
        for stage in way.stages
    ]
    return {"traced": way.traced, "stages": stages}
