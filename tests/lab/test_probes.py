"""The agent's probes across real routers."""

import json
from contextlib import contextmanager

import pytest

from tests.lab import plan
from tests.lab.lab import without_privileges
from tests.support.processes import FAULTD, program, wait_until

WAW, ROM = plan.address("waw-1"), plan.address("rom")
IN_BOTH_FAMILIES = pytest.mark.parametrize("spell", [str, plan.ipv6], ids=["ipv4", "ipv6"])


def count_packets(namespace, match):
    namespace.nft(
        "table inet count { counter seen {}\nchain counting {\n"
        f"type filter hook prerouting priority 0; {match} counter name seen; }}\n}}"
    )

    def seen():
        listing = namespace.run(program("nft"), "--json", "list counter inet count seen")
        return json.loads(listing)["nftables"][-1]["counter"]["packets"]

    return seen


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_delay_and_a_cut_are_measured(lab, asker, kind, spell):
    lab.network.delay("ber--fra", 20)
    slow = asker.ask("lon-1", kind, spell(WAW), timeout_s=20)
    assert (slow["received"], slow["rtt_ms"] >= 20) == (5, True)
    lab.network.cut("ber--waw")
    cut = asker.ask("lon-1", kind, spell(WAW))
    assert (cut["sent"], cut["received"], cut.get("error")) == (5, 0, None)
    assert cut["detail"].endswith(f"says {spell(plan.LINKS['ber--fra'].address('ber'))}")


def test_200_probes_at_once_lose_nothing(asker):
    requests = [{"kind": kind, "target": WAW} for kind in ("icmp", "udp")] * 100
    assert {result.get("received") for result in asker.ask_all("lon-1", requests)} == {5}


@IN_BOTH_FAMILIES
@pytest.mark.parametrize("kind", ["icmp", "udp"])
def test_dscp_marks_the_packets_and_their_replies(lab, asker, kind, spell):
    seen = count_packets(lab.network.at["ber"], f"{'ip' if spell is str else 'ip6'} dscp ef")
    asker.ask("lon-1", kind, spell(WAW), dscp=46, timeout_s=20)
    assert seen() == 10


@IN_BOTH_FAMILIES
def test_a_source_port_pins_a_path_and_the_trace_shows_which(lab, asker, spell):
    member = plan.LINKS[plan.PAIR[0]]
    seen = count_packets(lab.network.at["fra"], f'iifname "{member.device}" udp dport 21470')
    crossings = set()
    for port in range(21500, 21524):
        trace = asker.ask("lon-1", "trace", spell(WAW), protocol="udp", source_port=port)
        before = seen()
        asker.ask("lon-1", "udp", spell(WAW), source_port=port, timeout_s=20)
        crossings.add((spell(member.address("fra")) in trace["hops"], seen() - before))
    assert crossings == {(True, 5), (False, 0)}


def test_a_trace_goes_on_past_a_silent_router(lab, asker):
    lab.network.at["vie"].nft(
        "table ip shy { chain out { type filter hook output priority 0; ip protocol icmp drop; }; }"
    )
    trace = asker.ask("par-1", "trace", ROM, timeout_s=0.3)
    links = plan.LINKS
    expected = [links["fra--par"].address("fra"), None, links["mil--vie"].address("mil"), ROM]
    assert (trace["hops"][1:], trace["reached"]) == (expected, True)


def test_a_refused_ping_never_leaves_the_host(lab, asker, extra_agent):
    seen = count_packets(lab.network.at["lon"], "icmp type echo-request")
    with extra_agent("--allow", WAW):
        assert asker.ask("extra", "icmp", ROM)["error"].startswith("refused")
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
def test_cap_net_raw_serves_as_well(asker, extra_agent, no_ping_sockets, spell):
    with extra_agent("--allow", spell(WAW), wrap=lambda *command: command):
        results = asker.ask_all("extra", [{"kind": "icmp", "target": spell(WAW)}] * 200)
        assert {result.get("received") for result in results} == {5}
        trace = asker.ask("extra", "trace", spell(WAW))
        assert (len(trace["hops"]), all(trace["hops"])) == (6, True)


def test_blackbox_pings_count_as_packets(lab, asker, extra_agent):
    config = lab.folder / "blackbox.yml"
    config.write_text("modules: {ping: {prober: icmp}}")
    command = [program("prometheus-blackbox-exporter"), f"--config.file={config}"]
    with (
        lab.process("lon-1", "blackbox", [*command, "--web.listen-address=127.0.0.1:9115"]),
        extra_agent("--allow", ROM, "--blackbox-modules", "ping"),
    ):

        def ping():
            return asker.ask("extra", "blackbox", ROM, module="ping", timeout_s=1)

        lab.network.delay("mil--rom", 20)
        wait_until(lambda: ping().get("rtt_ms", 0) >= 20, "reply")
        lab.network.cut("mil--rom")
        assert ping().items() >= {"sent": 1, "received": 0}.items()
