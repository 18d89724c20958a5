from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from faultd.errors import InputError
from faultd.inputs.syslog.log_files import LogReader
from faultd.inputs.syslog.messages import read_change
from faultd.inputs.syslog.stamps import Calendar

DOWN = "%LINK-3-UPDOWN: Interface Gi0/1, changed state to down"
JUNOS_LINK = "ifIndex 9, ifAdminStatus {}, ifOperStatus down(2), ifName et-0/0/1"
JUNOS_OSPF = "OSPF neighbor 10.1.0.2 (realm ospf-v2 et-0/0/1.0 area 0.0.0.0) state changed from "
BRIEF = '[junos@2636.1.1.1.2.57 x="1"'
FRR_OSPF = "AdjChg: Nbr 10.0.0.2, NbrIP 10.1.0.2 (default) on eth1:10.1.0.1: "

# Each message, and its meaning as "state port address neighbour".
MESSAGES = {
    DOWN: "down Gi0/1 - -",
    "%LINK-SP-3-UPDOWN: Interface Te1/1, changed state to up": "up Te1/1 - -",
    "%LINK-5-CHANGED: Interface Gi0/1, changed state to administratively down": "shut Gi0/1 - -",
    "%LINK-5-CHANGED: Interface Se0/0, changed state to reset": None,
    "%LINEPROTO-5-UPDOWN: Line protocol on Interface Gi0/1, changed state to up": "up Gi0/1 - -",
    "%OSPF-5-ADJCHG: Process 7, Nbr 10.0.0.2 on Gi0/1 from FULL to DOWN, Neighbor Down: BFD": (
        "down Gi0/1 - 10.0.0.2"
    ),
    "%OSPF-5-ADJCHG: Process 7, Nbr 10.0.0.2 on Gi0/1 from FULL to INIT, 1-Way": (
        "down Gi0/1 - 10.0.0.2"
    ),
    "%OSPF-5-ADJCHG: Process 7, Nbr 10.0.0.2 on Gi0/1 from DOWN to INIT, Received Hello": None,
    "%OSPF-5-ADJCHG: Process 7, Nbr 10.0.0.2 on Gi0/1 from FULL to 2WAY, AdjOK?": None,
    "%CLNS-5-ADJCHANGE: ISIS: Adjacency to fra (Gi0/1) Up, new adjacency": "up Gi0/1 - fra",
    "%PKT_INFRA-LINK-5-CHANGED : Interface Hu0/0/0/1, changed state to Administratively Down": (
        "shut Hu0/0/0/1 - -"
    ),
    "%ROUTING-OSPF-5-ADJCHG : Process 1, Nbr 10.0.0.2 on BE2 in area 0 from LOADING to FULL, ": (
        "up BE2 - 10.0.0.2"
    ),
    "%ROUTING-ISIS-5-ADJCHANGE : Adjacency to fra (Te0/1.5) (L2) Down, Holdtime expired": (
        "down Te0/1.5 - fra"
    ),
    "%ETHPORT-5-IF_DOWN_ERROR_DISABLED: Interface Eth1/2 (description:up) is down (Error)": (
        "down Eth1/2 - -"
    ),
    "%ETHPORT-5-IF_DOWN_ADMIN_DOWN: Interface Eth1/2 is down(Administratively down)": (
        "shut Eth1/2 - -"
    ),
    "%ETHPORT-5-IF_UP: Interface Eth1/2 is up in Layer3": "up Eth1/2 - -",
    "%ETH_PORT_CHANNEL-5-PORT_INDIVIDUAL_DOWN: individual port Eth1/2 is down": "down Eth1/2 - -",
    "%OSPF-5-ADJCHANGE:  ospf-1 [77]  Nbr 10.1.0.2 on Eth1/2 went DOWN": "down Eth1/2 - 10.1.0.2",
    "%OSPF-5-NBRSTATE: ospf-1 [77] Process 1, Nbr 10.1.0.2 on Eth1/2 from LOADING to FULL, LD": (
        "up Eth1/2 - 10.1.0.2"
    ),
    "%ISIS-5-ADJCHANGE: isis-1 [77] P2P adj L2 fra over Eth1/2 - DOWN (Hold timer expired)": (
        "down Eth1/2 - fra"
    ),
    "%LINEPROTO-5-UPDOWN: Line protocol on Interface Ethernet3 (to fra (x), changed state to up)"
    ", changed state to down": "down Ethernet3 - -",
    "%OSPF-4-OSPF_ADJACENCY_TEARDOWN: NGB 10.0.0.2, interface 10.1.0.1 adjacency dropped: x": (
        "down - 10.1.0.1 10.0.0.2"
    ),
    "%OSPF-4-OSPF_ADJACENCY_ESTABLISHED: NGB 10.0.0.2, interface 10.1.0.1 adjacency established": (
        "up - 10.1.0.1 10.0.0.2"
    ),
    "%ISIS-4-ISIS_ADJCHG: L2 Neighbor State Change for SystemID 0000.0000.0002 on et3 to UP": (
        "up et3 - 0000.0000.0002"
    ),
    "SNMP_TRAP_LINK_DOWN: " + JUNOS_LINK.format("up(1)"): "down et-0/0/1 - -",
    'SNMP_TRAP_LINK_DOWN [junos@2636.1 a="9"] ' + JUNOS_LINK.format("down(2)"): "shut et-0/0/1 - -",
    "%DAEMON-4-SNMP_TRAP_LINK_DOWN: " + JUNOS_LINK.format("up(1)"): "down et-0/0/1 - -",
    "LACP_INTF_DOWN: ae2: Interface marked down due to lacp timeout on member et-1": "down ae2 - -",
    f"RPD_OSPF_NBRDOWN: {JUNOS_OSPF}Full to Down due to KillNbr": "down et-0/0/1.0 - 10.1.0.2",
    f"RPD_OSPF_NBRUP: {JUNOS_OSPF}Init to ExStart due to 2WayRcvd": None,
    f"RPD_OSPF_NBRUP: {JUNOS_OSPF}Loading to Full due to LoadDone": "up et-0/0/1.0 - 10.1.0.2",
    "RPD_ISIS_ADJDOWN: IS-IS lost L2 adjacency to fra on ae0.0, reason: Aged": "down ae0.0 - fra",
    "RPD_ISIS_ADJUP: IS-IS new L2 adjacency to fra on ae0.0": "up ae0.0 - fra",
    f"{FRR_OSPF}Full -> Deleted (InactivityTimer)": "down eth1 10.1.0.1 10.0.0.2",
    f"{FRR_OSPF}Loading -> Full (LoadingDone)": "up eth1 10.1.0.1 10.0.0.2",
    f"{FRR_OSPF}Full -> ExStart (SeqNumberMismatch)": None,
    "AdjChg: Nbr 10.0.0.2(default) on eth1: Full -> Down (KillNbr)": "down eth1 - 10.0.0.2",
    "AdjChg: Nbr 10.0.0.2(default) on 10.0.0.2%swp3.10: Full -> Down (KillNbr)": (
        "down swp3.10 - 10.0.0.2"
    ),
    "AdjChg: Nbr 10.0.0.2%eth1: Loading -> Full (LoadingDone)": "up eth1 - 10.0.0.2",
    "%ADJCHANGE: Adjacency to fra (eth1) for level-2 changed from Up to Down, holding time": (
        "down eth1 - fra"
    ),
    "AdjChg: Nbr 10.0.0.2(red) on 10.0.0.2%swp3.20: Loading -> Full (LoadingDone)": (
        "up swp3.20 - 10.0.0.2"
    ),
    "%ETHPORT-5-IF_DOWN_CHANNEL_ADMIN_DOWN: Interface Eth2/9 is down": "shut Eth2/9 - -",
    "%ETHPORT-5-IF_DOWN_PARENT_ADMIN_DOWN: Interface Eth2/9.5 is down": "shut Eth2/9.5 - -",
    "%ETHPORT-5-IF_DOWN_CFG_CHANGE: Interface Eth2/9 is down(Config change)": "shut Eth2/9 - -",
    "%ETHPORT-5-IF_DOWN_NONE: Interface Eth2/9 is down (Parent admin down)": "shut Eth2/9 - -",
    "%ETHPORT-5-IF_DOWN_LINK_FAILURE: Interface Eth2/9 (description:admin down) is down (Link "
    "failure)": "down Eth2/9 - -",
    f'SNMP_TRAP_LINK_DOWN {BRIEF} admin-status="down(2)" interface-name="et-1"]': "shut et-1 - -",
    f'SNMP_TRAP_LINK_DOWN {BRIEF} interface-name="et-1" admin-status="up(1)"]': "down et-1 - -",
    f'SNMP_TRAP_LINK_UP {BRIEF} admin-status="up(1)" interface-name="et-1"]': "up et-1 - -",
    f'RPD_OSPF_NBRDOWN {BRIEF} neighbor-address="10.1.0.2" interface-name="ae0.0" '
    'old-state="Full" new-state="Down"]': "down ae0.0 - 10.1.0.2",
    f'RPD_ISIS_ADJUP {BRIEF} neighbor-name="fra" interface-name="ae0.0"]': "up ae0.0 - fra",
    ":- updatePortOperStatus: Port Ethernet8 oper state set from up to down": "down Ethernet8 - -",
    ":- setHostIntfsOperStatus: Set operation status UP to host interface Ethernet8": (
        "up Ethernet8 - -"
    ),
    ":- doPortTask: Set port Ethernet8 admin status to down": "shut Ethernet8 - -",
    ":- doTask: Configure Ethernet8 admin status to up": None,
}


def meaning(change):
    state = "shut" if change.admin else "up" if change.up else "down"
    return " ".join(word or "-" for word in (state, change.port, change.address, change.neighbor))


@pytest.mark.parametrize("message", MESSAGES)
def test_each_vendors_messages(message):
    change = read_change(f"<189>Mar  3 10:00:00 ams proc[12]: {message}\r")
    assert (change and meaning(change)) == MESSAGES[message]
    assert change is None or change.header.host == "ams"


@pytest.mark.parametrize(
    ("header", "host", "time"),
    [
        ("", None, None),
        ("<189>52: ", None, None),
        ("<189>52: ams: ", "ams", None),
        ("<189>52: ams: 1w2d: ", "ams", None),
        ("00:07:12: ", None, None),
        ("000052: *Mar  3 10:00:00.250: ", None, "2026-03-03T10:00:00.250"),
        ("<189>52: ams: 000052: .Mar  3 2024 10:00:00 CET: ", "ams", "2024-03-03T09:00:00"),
        ("<189>: 2025 Mar  3 10:00:00 UTC: ", None, "2025-03-03T10:00:00"),
        ("2025 Mar  3 10:00:00 ams ", "ams", "2025-03-03T10:00:00"),
        ("Mar  3 10:00:00 2025 ams mib2d[7]: ", "ams", "2025-03-03T10:00:00"),
        ("RP/0/RP0/CPU0:Mar  3 10:00:00 UTC: ifmgr[3]: ", None, "2026-03-03T10:00:00"),
        ("<187>9: ams.net LC/0/2/CPU0:Mar  3 10:00:00 : if[3]: ", "ams.net", "2026-03-03T10:00:00"),
        ("Mar  3 10:00:00 ams Ospf: Instance 1: ", "ams", "2026-03-03T10:00:00"),
        ("Dec 31 23:59:59 2001:db8::1 52: ", "2001:db8::1", "2025-12-31T23:59:59"),
        ("Feb 30 10:00:00 ams ", "ams", None),
        ("<28>1 2026-03-03T12:00:00+02:00 ams mib2d 7 ", "ams", "2026-03-03T10:00:00"),
        ("<28>1 2026-03-03T10:00:00Z - mib2d 7 ", None, "2026-03-03T10:00:00"),
        ("<29>Mar  3 10:00:00 ospfd[7]: [Y05P2-YJVXY] ", None, "2026-03-03T10:00:00"),
        ("2026/03/03 10:00:00 OSPF: [Y05P2-YJVXY] ", None, "2026-03-03T10:00:00"),
        ("Mar  3 10:00:09 192.0.2.1 52: *Mar  3 10:00:00: ", "192.0.2.1", "2026-03-03T10:00:00"),
        ("2026-03-03T10:00:00Z 192.0.2.1 52: ams: *Jan  1 00:00:09: ", "ams", "2026-03-03T10:00"),
        # Collectors add a priority, a relay's name or a zone, and none of those is the router.
        ("2026-03-03 10:00:00\tLocal4.Notice\tams\t9: ", "ams", "2026-03-03T10:00"),
        ('"2026-03-03 10:00:00","Local7","Error","192.0.2.1","', "192.0.2.1", "2026-03-03T10:00"),
        ("2026-03-03 10:00:00,192.0.2.1,daemon.err,", "192.0.2.1", "2026-03-03T10:00"),
        ("192.0.2.1\tMar 03 10:00:00\t\tlocal7\terr\t\t", "192.0.2.1", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 <local7.err> ams 9: ", "ams", "2026-03-03T10:00"),
        ("Tue Mar  3 10:00:00 2026 daemon.notice ospfd[7]: ", None, "2026-03-03T10:00"),
        ("2026 Mar  3 10:00:00.5 ams NOTICE swss#orchagent: ", "ams", "2026-03-03T10:00:00.5"),
        ("Mar  3 10:00:00 relay Original Address=192.0.2.1 9: ", "192.0.2.1", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 relay Message forwarded from ams: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 s_net@ams/relay mib2d[7]: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 10:00:09 relay ams: Mar  3 10:00:00: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 relay 9: ams: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 10:00:09 ams frr: 2026/03/03 10:00:00 BGP: ", "ams", "2026-03-03T10:00"),
        ("Tue 2026-03-03 05:00:00 EST ams ospfd[7]: ", "ams", "2026-03-03T10:00"),
        ("Tue 2026-03-03 13:00:00 +03 ams ospfd[7]: ", "ams", "2026-03-03T10:00"),
        ("Tue 2026-03-03 10:00:00 WITA ams ospfd[7]: ", "ams", "2026-03-03T10:00"),
        ("Tue 2026-03-03 11:00:00 CET ospfd[7]: ", None, "2026-03-03T10:00"),
        ("Mar  3 19:00:00 JST ams Ebra: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 WEST Ebra: ", "WEST", "2026-03-03T10:00"),
        ("Mar  3 10:00:00 UTC-sw1 Ebra: ", "UTC-sw1", "2026-03-03T10:00"),
        ('{"time":"2026-03-03T10:00:00Z","host":"ams","message":"', "ams", "2026-03-03T10:00"),
        ('{"time": "2026-03-03T10:00:00Z", "app": "mib2d", "msg": "', None, "2026-03-03T10:00"),
        ('{"host":"relay","message":"Mar  3 10:00:00 ams mib2d[7]: ', "ams", "2026-03-03T10:00"),
        ('time=2026-03-03T10:00:00Z hostname=ams msg="', "ams", "2026-03-03T10:00"),
        # A clock of twelve hours
        ("2026-03-03 10:00:00 PM ams 9: ", "ams", "2026-03-03T22:00"),
        ("2026-03-03 12:05:00 AM,192.0.2.1,Error,", "192.0.2.1", "2026-03-03T00:05"),
        ("Mar  3 2026 12:05:00 PM +01:00 ams ", "ams", "2026-03-03T11:05"),
        ("Mar  3 10:00:00 PM Ebra: ", "PM", "2026-03-03T10:00"),
        # `logging origin-id ip` and `ipv6`
        ("<187>9: fd00:1::a: *Mar  3 10:00:00: ", "fd00:1::a", "2026-03-03T10:00"),
        ("<187>9: fd00::1 000012: Mar  3 10:00:00: ", "fd00::1", "2026-03-03T10:00"),
        ("<187>192.0.2.1 12: Mar  3 10:00:00: ", "192.0.2.1", "2026-03-03T10:00"),
        ("<187>9: 192.0.2.1: 12: ", "192.0.2.1", None),
        # The year last
        ("03-03-2026\t10:00:00\tLocal7.Error\tams\t9: ", "ams", "2026-03-03T10:00"),
        ("3/25/2026 10:00:00 PM,192.0.2.1,", "192.0.2.1", "2026-03-25T22:00"),
        ("25.03.2026 10:00:00 ams ", "ams", "2026-03-25T10:00"),
        ("03-04-2026 10:00:09 UTC ams 9: Mar  4 10:00:00: ", "ams", "2026-03-04T10:00"),
        # A zone in the line
        ("9: ams: Mar  3 11:00:00.000 cet: ", "ams", "2026-03-03T10:00"),
        ("RP/0/RP0/CPU0:Mar  3 02:00:00.000 Pst: ifmgr[3]: ", None, "2026-03-03T10:00"),
        ("Mar  3 10:00:00 west Ebra: ", "west", "2026-03-03T10:00"),
        ("Mar  3 10:00:09 west: Mar  3 10:00:00: ", "west", "2026-03-03T10:00"),
        ("9: ams: Mar  3 05:00:00 GMT-5: ", "ams", "2026-03-03T10:00"),
        ("9: ams: Mar  3 15:30:00.000 UTC+05:30: ", "ams", "2026-03-03T10:00"),
        ("Mar  3 2026 18:00:00+08:00 ams ", "ams", "2026-03-03T10:00"),
        ("2026-03-03 12:00:00 +0200 ams ", "ams", "2026-03-03T10:00"),
        ("RP/0/RP0/CPU0:Mar  3 02:00:00.000 PST: ifmgr[3]: ", None, "2026-03-03T10:00"),
        ("2026-03-03 12:00:09 ams 9: Mar  3 10:00:00 UTC: ", "ams", "2026-03-03T10:00"),
        (" --More-- \b\b\b   \b\b\bMar  3 10:00:00 ams ", "ams", "2026-03-03T10:00:00"),
        ("\x1b[7m--More--\x1b[m\x1b[K52: ams: Mar  3 10:00:00: ", "ams", "2026-03-03T10:00:00"),
    ],
)
def test_headers_as_routers_and_relays_write_them(header, host, time):
    found, stamp = read_change(header + DOWN).header
    calendar = Calendar(datetime(2026, 6, 1, tzinfo=UTC).timestamp(), None)
    assert found == host
    assert (stamp and calendar.unix_s(stamp)) == (
        time and datetime.fromisoformat(time + "Z").timestamp()
    )


def test_a_zone_applies_only_where_the_line_gives_none():
    calendar = Calendar(2e9, ZoneInfo("Europe/Paris"))
    stamps = ["Mar  3 2026 11:00:00 CET", "Mar  3 2026 10:00:00 UTC", "2026-03-03T05:00:00-05:00"]
    times = {calendar.unix_s(read_change(f"{stamp}: {DOWN}").header.stamp) for stamp in stamps}
    assert times == {datetime(2026, 3, 3, 10, tzinfo=UTC).timestamp()}


@pytest.mark.parametrize(
    "line",
    [
        f"Mar  3 10:00:00 ams sshd[7]: Invalid user {DOWN}",
        f"Mar  3 10:00:00 ams sshd[7]: Invalid user Mar  3 10:00:00 fra {DOWN}",
        f"*Mar  3 10:00:00: %SEC_LOGIN-4-LOGIN_FAILED: Login failed [user: {DOWN}]",
        f"Mar  3 10:00:00 ams mgd[7]: UI_CMDLINE_READ_LINE: User 'x', command 'match {DOWN}'",
    ],
)
def test_a_message_that_another_one_quotes_is_no_report(line):
    assert read_change(line) is None


def test_one_event_in_several_messages_is_one_report_and_stays_on_purpose():
    line_protocol = "%LINEPROTO-5-UPDOWN: Line protocol on Interface Gi0/1, changed state to down"
    lines = [
        f"Mar  3 10:00:00: {DOWN}",
        f"Mar  3 10:00:01: {line_protocol}",
        f"Mar  3 10:05:00: {line_protocol}",  # the rise between them was lost
        "Mar  3 10:10:00: %LINK-5-CHANGED: Interface Gi0/1, changed state to administratively down",
        f"Mar  3 10:10:01: {line_protocol}",
        "Mar  3 10:10:01: %OSPF-5-ADJCHG: Process 1, Nbr 10.0.0.2 on Gi0/1.7 from FULL to DOWN",
        f"Mar  3 10:20:00: {DOWN}",  # enabled again, and without a signal
    ]
    reports = list(LogReader("log", "ams", None, is_live=False).read(lines))
    assert [(report.time - reports[0].time, report.port, report.admin) for report in reports] == [
        (0, "Gi0/1", False),
        (300, "Gi0/1", False),
        (600, "Gi0/1", True),
        (601, "Gi0/1.7", True),
        (1200, "Gi0/1", False),
    ]


@pytest.mark.parametrize(("zone", "hour", "is_doubted"), [(None, 18, 1), ("Asia/Shanghai", 10, 0)])
def test_a_zone_of_several_meanings_is_doubted_by_name(zone, hour, is_doubted):
    reader = LogReader("log", "ams", zone and ZoneInfo(zone), is_live=False)
    (report,) = reader.read([f"Mar  3 2024 18:00:00 CST: {DOWN}"])
    assert report.time == datetime(2024, 3, 3, hour, tzinfo=UTC).timestamp()
    assert ["CST is no certain zone" in note for note in reader.finish()] == [True] * is_doubted


def read(header, node=None):
    reader = LogReader("log", node, None, is_live=False)
    (report,) = reader.read([header + DOWN])
    return report, "\n".join(reader.finish())


@pytest.mark.parametrize(
    ("header", "node", "doubt"),
    [
        ("2024-03-03 10:00:00,UDP,514,192.0.2.1,", None, "UDP is taken for a router, though 192."),
        ("Mar  3 10:00:00 syslog ams Ebra: ", None, "syslog is taken for a router, though ams"),
        ("192.0.2.1 Mar  3 10:00:00 tcp 9: ", None, "tcp is taken for a router, though 192."),
        ("Mar  3 10:00:00 UDP ", "ams", "UDP is taken for a router, since --node"),
        ("Mar  3 10:00:00 ams Ospf: Instance 1: ", "ams", None),
        ("Mar  3 10:00:00 ams NOTICE swss#orchagent: ", None, None),
        ("Mar  3 10:00:09 UDP 9: ams: Mar  3 10:00:00: ", None, None),
        ("<28>1 2024-03-03T10:00:00Z ams mib2d 7 ", None, None),
    ],
)
def test_a_word_that_may_not_be_the_router_is_doubted_by_name(header, node, doubt):
    notes = read(header, node)[1]
    assert doubt in notes if doubt else "for a router" not in notes


@pytest.mark.parametrize("zone", ["Berlin", "Europe/Oslo", "cst"])
def test_a_zone_that_someone_named_is_doubted_by_name(zone):
    report, notes = read(f"9: ams: Mar  3 2024 10:00:00 {zone}: ")
    assert report.node == "ams" and f"{zone} is no certain zone" in notes


@pytest.mark.parametrize(
    ("date", "cause"),
    [
        ("03-04-2024", "03-04-2024 may be day first or month first"),
        ("1/2/2024", "may be day first or month first"),
        ("03/04/24", "its date is in a form that is not read"),
        ("3 mars 2024", "its date is in a form that is not read"),
    ],
)
def test_a_date_that_cannot_be_read_is_given_as_the_cause(date, cause):
    with pytest.raises(InputError, match=cause):
        read(f"{date} 10:00:00 ams ")
