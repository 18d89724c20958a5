"""The agent's probes across real routers."""

import json
from contextlib import contextmanager

import pytest

from faultd.protocol.targets import ECHO_PORT
from tests.lab import plan
from tests.lab.lab import without_privileges
from tests.support.processes import FAULTD, program, wait_until

WAW, MIL, LON = map(plan.address, ("waw-1", "mil", "lon-1"))
IN_BOTH_FAMILIES = pytest.mark.parametrize("spell", [str, plan.ipv6], ids=["ipv4", "ipv6"])


def count_packets(network, place, match):
    network.nft(
        place,
        "table inet count { counter seen {}\nchain counting {\n"
        f"type filter hook prerouting priority 0; {match} counter name seen; }}\n}}",
    )

    def seen():
        listing = network.at[place].run(program("nft"), "--json", "list counter inet count seen")
        return json.loads(listing)["nftables"][-1]["counter"]["packets"]

    return seen


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_delay_and_a_cut_are_measured(lab, asker, kind, spell):
    lab.network.delay("ber--fra", 20)
    slow = asker.ask("lon-1", kind, spell(WAW), timeout_s=20)
    assert (slow["received"], slow["rtt_ms"] >= 20) == (5, True)
    lab.network.silence("ber--waw")
    cut = asker.ask("lon-1", kind, spell(WAW))
    assert (cut["sent"], cut["received"], cut.get("error"), cut.get("ttl")) == (5, 0, None, None)


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_the_ttl_counts_the_routers_on_the_way_back(asker, kind, spell):
    assert asker.ask("lon-1", kind, spell(WAW), timeout_s=20)["ttl"] == 64 - 5


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp", "dns", "tcp", "http", "trace"])
@pytest.mark.parametrize("route", ["blackhole", "prohibit", "unreachable"])
def test_a_route_that_discards_is_the_networks_fault(lab, asker, route, kind, spell):
    lab.network.at["lon-1"].ip(f"route add {route} {spell(WAW)}")
    try:
        target = f"{WAW}:80" if spell is str else f"[{spell(WAW)}]:80"
        answer = asker.ask("lon-1", kind, target, count=2)
    finally:
        lab.network.at["lon-1"].ip(f"route delete {route} {spell(WAW)}")
    assert "error" not in answer
    assert False in (answer.get("received"), answer.get("ok"), answer.get("reached"))


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_large_packets_are_never_fragmented(lab, asker, kind, spell):
    route = f"{spell(WAW)} dev {plan.ACCESS_LINKS['waw-1'].device}"

    def ask(size_bytes):
        return asker.ask("lon-1", kind, spell(WAW), size_bytes=size_bytes)

    assert "over the MTU" in ask(1500)["error"]
    lab.network.at["waw"].ip(f"route add {route} mtu lock 1400")
    try:
        results = [ask(1440), ask(1440), ask(1300)]
    finally:
        lab.network.at["waw"].ip(f"route delete {route}")
    assert [result["received"] for result in results] == [0, 0, 5]
    says = spell(plan.LINKS["ber--waw"].address("waw"))
    assert results[1]["detail"] == f"Message too long, says {says}"
    assert ask(1440)["received"] == 5


def test_delivered_tells_which_way_a_link_loses(lab, asker):
    lab.network.lose("ber--waw", 50)
    out, back = asker.ask("lon-1", "udp", WAW, 100), asker.ask("waw-1", "udp", LON, 100)
    assert out["received"] == out.get("delivered", out["received"]) < 90
    assert back["received"] < 90 < back.get("delivered", 100)
    assert "delivered" in out | back


def test_delivered_is_known_when_one_of_two_equal_links_loses_every_reply(lab, asker):
    lab.network.lose(plan.PAIR[0], 100)
    ports = range(21500, 21540)
    flows = [{"kind": "udp", "target": LON, "params": {"source_port": port}} for port in ports]
    unanswered = [result for result in asker.ask_all("waw-1", flows) if not result["received"]]
    assert {result.get("delivered") for result in unanswered} - {None} == {5}


def test_200_probes_at_once_lose_nothing(asker):
    requests = [{"kind": kind, "target": WAW} for kind in ("icmp", "udp")] * 100
    assert {result.get("received") for result in asker.ask_all("lon-1", requests)} == {5}


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_dscp_marks_the_packets_and_their_replies(lab, asker, kind, spell):
    seen = count_packets(lab.network, "ber", f"{'ip' if spell is str else 'ip6'} dscp ef")
    asker.ask("lon-1", kind, spell(WAW), dscp=46, timeout_s=20)
    assert seen() == 10


@IN_BOTH_FAMILIES
def test_a_source_port_pins_a_path_and_the_trace_shows_which(lab, asker, spell):
    member = plan.LINKS[plan.PAIR[0]]
    seen = count_packets(lab.network, "fra", f'iifname "{member.device}" udp dport 21470')
    crossings = set()
    for port in range(21500, 21524):
        trace = asker.ask("lon-1", "trace", spell(WAW), protocol="udp", source_port=port)
        before = seen()
        asker.ask("lon-1", "udp", spell(WAW), source_port=port, timeout_s=20)
        crossings.add((spell(member.address("fra")) in trace["hops"], seen() - before))
    assert crossings == {(True, 5), (False, 0)}


@IN_BOTH_FAMILIES
def test_the_way_back_is_traced_as_the_replies_go(lab, asker, spell):
    member = plan.LINKS[plan.PAIR[0]]
    seen = count_packets(lab.network, "ams", f'iifname "{member.device}" udp sport {ECHO_PORT}')
    crossings = set()
    for port in range(21500, 21524):
        ports = {"source_port": ECHO_PORT, "port": port}
        trace = asker.ask("waw-1", "trace", spell(LON), protocol="udp", **ports)
        assert (len(trace["hops"]), trace["reached"]) == (6, True)
        before = seen()
        asker.ask("lon-1", "udp", spell(WAW), source_port=port, timeout_s=20)
        crossings.add((spell(member.address("ams")) in trace["hops"], seen() - before))
    assert crossings == {(True, 5), (False, 0)}


def test_traces_are_whole_under_the_usual_limit_on_icmp_errors(lab, asker):
    flows = [{"protocol": "udp", "source_port": ECHO_PORT, "port": 21500 + n} for n in range(7)]
    lab.network.limit_icmp_errors(True)
    try:
        requests = [{"kind": "trace", "target": LON, "params": flow} for flow in flows]
        traces = asker.ask_all("waw-1", requests, "traces")
    finally:
        lab.network.limit_icmp_errors(False)
    assert {(len(t["hops"]), all(t["hops"]), t["reached"]) for t in traces} == {(6, True, True)}


def test_a_trace_goes_on_past_a_silent_router(lab, asker):
    lab.network.drop("vie", "ip protocol icmp", hook="output")
    trace = asker.ask("par-1", "trace", MIL, timeout_s=0.3)
    expected = [plan.LINKS["fra--par"].address("fra"), None, MIL]
    assert (trace["hops"][1:], trace["reached"]) == (expected, True)


def test_a_refused_ping_never_leaves_the_host(lab, asker, extra_agent):
    seen = count_packets(lab.network, "lon", "icmp type echo-request")
    with extra_agent("--allow", WAW):
        assert asker.ask("extra", "icmp", MIL)["error"].startswith("refused")
        assert seen() == 0
        asker.ask("extra", "icmp", WAW)
        assert seen() == 5


@pytest.fixture
def extra_agent(lab, asker):
    @contextmanager
    def running(*flags, wrap=without_privileges):
        command = [*FAULTD, "agent", "--id", "extra", "--broker", plan.BROKER_ADDRESS, *flags]
        with lab.process("lon-1", "extra", wrap(*command)) as agent:
            asker.wait_for_state("extra", "online")
            yield agent
        asker.wait_for_state("extra", "lost")

    return running


@pytest.fixture
def no_ping_sockets(lab):
    lab.network.at["lon-1"].sysctl({"ipv4.ping_group_range": "1 0"})
    yield
    lab.network.at["lon-1"].sysctl({"ipv4.ping_group_range": "0 2147483647"})


def test_without_permission_the_error_says_how_to_grant_it(asker, extra_agent, no_ping_sockets):
    with extra_agent("--allow", WAW) as agent:
        assert "sysctl -w net.ipv4.ping_group_range" in asker.ask("extra", "icmp", WAW)["error"]
        assert "ICMP probes will give errors" in agent.log
        assert asker.ask("extra", "udp", WAW, timeout_s=20)["received"] == 5


@IN_BOTH_FAMILIES
def test_cap_net_raw_serves_as_well(lab, asker, extra_agent, no_ping_sockets, spell):
    icmp = "icmp" if spell is str else "icmpv6"
    without_id = count_packets(lab.network, "lon", f"{icmp} type echo-request {icmp} id 0")
    with extra_agent("--allow", spell(WAW), wrap=lambda *command: command):
        results = asker.ask_all("extra", [{"kind": "icmp", "target": spell(WAW)}] * 200)
        assert {result.get("received") for result in results} == {5}
        trace = asker.ask("extra", "trace", spell(WAW))
        assert (len(trace["hops"]), all(trace["hops"]), without_id()) == (6, True, 0)


def test_blackbox_pings_count_as_packets(lab, asker, extra_agent):
    config = lab.folder / "blackbox.yml"
    config.write_text("modules: {ping: {prober: icmp}}")
    command = [program("prometheus-blackbox-exporter"), f"--config.file={config}"]
    with (
        lab.process("lon-1", "blackbox", [*command, "--web.listen-address=127.0.0.1:9115"]),
        extra_agent("--allow", MIL, "--blackbox-modules", "ping"),
    ):

        def ping():
            return asker.ask("extra", "blackbox", MIL, module="ping", timeout_s=1)

        lab.network.delay("mil--vie", 20)
        wait_until(lambda: ping().get("rtt_ms", 0) >= 20, "reply")
        lab.network.kill_router("mil")
        assert ping().items() >= {"sent": 1, "received": 0}.items()
