"""BGP and BFD messages, alone and in the runs that one event gives."""

import pytest

from faultd.inputs.syslog.log_files import LogReader

IOS = "%BGP-5-ADJCHANGE: neighbor 10.1.0.2 "
XR = "%ROUTING-BGP-5-ADJCHANGE : neighbor 10.1.0.2 "
NX_OS = "%BGP-5-ADJCHANGE:  bgp-65001 [411] ({}) neighbor 10.1.0.2 {}".format
EOS = "%BGP-5-ADJCHANGE: peer 10.1.0.2 ({}AS 7) old state {} event {} new state {}".format
JUNOS = (
    "RPD_BGP_NEIGHBOR_STATE_CHANGED: BGP peer 10.1.0.2 (External AS 7) changed state from {} "
    "(event {}) (instance {})"
).format
FRR = "%ADJCHANGE: neighbor {} in vrf {}".format
EOS_BFD = (
    "%BFD-5-STATE_CHANGE: peer (vrf:default, ip:10.1.0.2, intf:{}, type:normal) changed {}".format
)
XR_BFD = "%L2-BFD-6-SESSION_STATE_DOWN : BFD session to neighbor 10.1.0.2 on interface BE2 has "
FRR_BFD = "state-change: [mhop:{} peer:fe80::2 local:fe80::1 vrf:default ifname:swp1] {}".format
JUNOS_BFD = "BFDD_STATE_UP_TO_DOWN: BFD Session 10.1.0.2 (IFL 7) state Up -> Down Local diag: "
JUNOS_TRAP = (
    "BFDD_TRAP_SHOP_STATE_DOWN: local discriminator: 9, new state: down, interface: ae0.0, "
    "peer addr: 10.1.0.2"
)
CEASE = "%BGP-3-NOTIFICATION: received from neighbor 10.1.0.2 "
DOWN, UP, SHUT = "down 10.1.0.2", "up 10.1.0.2", "shut 10.1.0.2"

SESSIONS = {
    IOS + "Up": UP,
    IOS + "Down Interface flap": DOWN,
    IOS + "Down BFD adjacency down": DOWN,
    IOS + "Down Admin. shutdown": SHUT,
    IOS + "Down User reset": SHUT,
    IOS + "Down Peer closed the session": None,
    IOS + "active Down BGP Notification sent": None,
    IOS + "vpn vrf blue Down Interface flap": None,
    "%BGP_SESSION-5-ADJCHANGE: neighbor 10.1.0.2 IPv4 Unicast topology base removed": None,
    "%BGP-5-ADJCHANGE: neighbor FE80::2%GigabitEthernet1 Up": "up FE80::2",
    CEASE + "6/2 (Administrative Shutdown) 0 bytes": None,
    XR + "Down - BGP Notification sent, hold time expired (VRF: default) (AS: 7)": DOWN,
    XR + "Down - Peer exceeding maximum prefix limit (VRF: default) (AS: 7)": None,
    XR + "Up (VRF: default) (AS: 7)": UP,
    XR + "Up (VRF: blue) (AS: 7)": None,
    NX_OS("default", "Down - sent:  holdtimer expired error"): DOWN,
    NX_OS("default", "Down - recv:  administratively shutdown"): SHUT,
    NX_OS("default", "Down - sent:  other configuration change"): None,
    NX_OS("blue", "Up"): None,
    EOS("VRF default ", "Established", "HoldTime", "Idle"): DOWN,
    EOS("", "Established", "AdminShutdown", "Idle"): SHUT,
    EOS("VRF default ", "OpenConfirm", "RecvKeepAlive", "Established"): UP,
    EOS("VRF default ", "OpenSent", "RecvNotify", "Idle"): None,
    EOS("VRF blue ", "Established", "HoldTime", "Idle"): None,
    JUNOS("Established to Idle", "HoldTime", "master"): DOWN,
    JUNOS("OpenConfirm to Established", "RecvKeepAlive", "master"): UP,
    JUNOS("Connect to Active", "OpenFail", "master"): None,
    JUNOS("Established to Idle", "HoldTime", "blue"): None,
    'RPD_BGP_NEIGHBOR_STATE_CHANGED [junos@2636.1 peer-name="10.1.0.2 (External AS 7)" '
    'old-state="Established" new-state="Idle" event-type="HoldTime" instance="master"]': DOWN,
    FRR("10.1.0.2(admin-sw)", "Default Down Interface down"): DOWN,
    FRR("2001:db8::2(Unknown)", "default Up"): "up 2001:db8::2",
    FRR("swp1(spine1)", "default Down BFD down initiated"): "down swp1 spine1",
    FRR("swp1.7(Unknown)", "default Down Admin. shutdown"): "shut swp1.7",
    FRR("swp1(spine1)", "default Down Reached received prefix count"): None,
    EOS_BFD("Ethernet3", "state from Up to Down diag CtrlTimeout"): "down Ethernet3 10.1.0.2",
    EOS_BFD("", "state from Init to Up diag None"): UP,
    EOS_BFD("Ethernet3", "state from Up to AdminDown diag None"): None,
    EOS_BFD("Ethernet3", "state from Down to Init diag None"): None,
    XR_BFD + "gone down. Reason: Echo function failed": "down BE2 10.1.0.2",
    XR_BFD + "gone down. Reason: Nbor removed session": None,
    "%BFD-5-SESSION_STATE_DOWN: BFD session 17 to neighbor 10.1.0.2 on interface Eth1/1 has gone "
    "down. Reason: Path Down.": "down Eth1/1 10.1.0.2",
    FRR_BFD("no", "up -> down reason:control-expired"): "down swp1 fe80::2",
    FRR_BFD("no", "init -> up"): "up swp1 fe80::2",
    FRR_BFD("no", "up -> down reason:neighbor-down"): None,
    FRR_BFD("yes", "up -> down reason:control-expired"): None,
    JUNOS_BFD + "CtlExpire Remote diag: None Reason: Detect Timer Expiry.": DOWN,
    JUNOS_TRAP: "down ae0.0 10.1.0.2",
}


def reported(*messages, apart_s=0):
    lines = [
        f"Mar  3 10:00:{n * apart_s:02} ams bgpd[7]: {text}" for n, text in enumerate(messages)
    ]
    reports = list(LogReader("log", None, None, is_live=False).read(lines))
    assert all(report.session and report.node == "ams" for report in reports)
    return [
        " ".join(
            filter(None, ("shut" if r.admin else "up" if r.up else "down", r.port, r.neighbor))
        )
        for r in reports
    ]


@pytest.mark.parametrize("message", SESSIONS)
def test_each_vendors_sessions(message):
    assert reported(message) == list(filter(None, [SESSIONS[message]]))


@pytest.mark.parametrize(
    ("messages", "meanings"),
    [
        (
            [
                "%NOTIFICATION(Hard Reset): received from neighbor swp1 6/2 "
                "(Cease/Administrative Shutdown) 0 bytes",
                FRR("swp1(spine1)", "default Down BGP Notification received"),
            ],
            ["shut swp1 spine1"],
        ),
        (
            [
                CEASE + "(VRF default AS 7) 6/2 (Cease/administratively shutdown) 0 bytes",
                EOS("VRF default ", "Established", "RecvNotify", "Idle"),
            ],
            [SHUT],
        ),
        (
            [
                JUNOS("Established to Idle", "RecvNotify", "master"),
                "bgp_read_v4_message:11: NOTIFICATION received from 10.1.0.2 (External AS 7): "
                "code 6 (Cease) subcode 2 (Administratively Shutdown)",
            ],
            [DOWN, SHUT],
        ),
        (
            [CEASE + "4/0 (hold time expired) 0 bytes", IOS + "Down BGP Notification received"],
            [DOWN],
        ),
        ([CEASE + "6/1 (Maximum Number of Prefixes)", IOS + "Down BGP Notification received"], []),
        ([JUNOS_BFD + "NbrSignal Remote diag: AdminDown", JUNOS_TRAP], []),
        ([IOS + "Down User reset", IOS + "Up", IOS + "Down Interface flap"], [SHUT, UP, DOWN]),
    ],
)
def test_the_cause_of_a_fall_may_be_in_another_message(messages, meanings):
    assert reported(*messages) == meanings


def test_an_old_notification_explains_nothing():
    messages = CEASE + "6/2 (Administrative Shutdown)", IOS + "Down BGP Notification sent"
    assert reported(*messages, apart_s=30) == [DOWN]
