import pytest

from faultd.agent.outcomes import AgentError
from faultd.agent.probers.blackbox import result_from
from faultd.protocol.results import Result


def failed_ping(setup_s, ip_protocol):
    return (
        'probe_icmp_duration_seconds{phase="rtt"} 0\n'
        f'probe_icmp_duration_seconds{{phase="setup"}} {setup_s}\n'
        f"probe_ip_protocol {ip_protocol}\nprobe_success 0\n"
    )


def test_a_ping_without_a_reply_is_one_lost_packet():
    assert result_from("p", failed_ping(0.0001, 4)) == Result("p", sent=1, received=0)


def test_a_failed_look_up_fails_the_probe():
    assert result_from("p", failed_ping(0, 0)).ok is False


def test_an_exporter_that_may_not_ping_says_nothing_about_the_network():
    with pytest.raises(AgentError, match="CAP_NET_RAW"):
        result_from("p", failed_ping(0, 4))
