"""LLDP and CDP as routers print them. In each form, `a` has a link to `b` and one to `c`."""

import json

import pytest

IOS_TABLE = """\
Capability codes:
    (R) Router, (B) Bridge, (T) Telephone, (C) DOCSIS Cable Device

Device ID           Local Intf     Hold-time  Capability      Port ID
b.frankfurt.example.Gi1/0/1        120        B,R             Gi0/49
c                   Gi1/0/2        120                        Gi0/50

Total entries displayed: 2
"""
TABLES = {
    "ios": IOS_TABLE,
    "nx-os": """\
Device ID            Local Intf      Hold-time  Capability  Port ID
b
                     Gi1/0/1         120        BR          Gi0/49
c                    Gi1/0/2         120        BR          Gi0/50
Total entries displayed: 2
""",
    "cdp": """\
Device ID        Local Intrfce     Holdtme    Capability  Platform  Port ID
b(FDO21120U8N)
                 Gi 1/0/1          162             R S I  WS-C2960X-Gi 0/49
c                Gi 1/0/2          171               R    Linux Un Gi 0/50
""",
    "eos": """\
Port       Neighbor Device ID       Neighbor Port ID    TTL
---------- ------------------------ ------------------- ---
Gi1/0/1    b                        Gi0/49              120
Gi1/0/2    c                        Gi0/50              120
""",
    "junos": """\
Local Interface    Parent Interface    Chassis Id          Port info          System Name
Gi1/0/1            ae0                 02:00:5e:10:00:01   Gi0/49             b
Gi1/0/2            -                   02:00:5e:10:00:02   Gi0/50             c
Gi1/0/3            -                   02:00:5e:10:00:03   a phone

{master:0}
""",
    "sonic": """\
LocalPort    RemoteDevice    RemotePortID       Capability    RemotePortDescr
-----------  --------------  -----------------  ------------  ---------------
Gi1/0/1      b               Gi0/49             BR            to a
Gi1/0/2      c               02:00:5e:10:00:02                Gi0/50
--------------------------------------------------
Total entries displayed:  2
""",
    "sr linux": """\
  +---------+-------------------+----------------------+---------------+
  |  Name   |     Neighbor      | Neighbor System Name | Neighbor Port |
  +=========+===================+======================+===============+
  | Gi1/0/1 | 02:00:5E:10:00:01 | b                    | Gi0/49        |
  | Gi1/0/2 | 02:00:5E:10:00:02 | c                    | Gi0/50        |
  +---------+-------------------+----------------------+---------------+
--{ running }--[  ]--
""",
    "procurve": """\
  LocalPort | ChassisId                 PortId PortDescr SysName
  --------- + ------------------------- ------ --------- -------
  Gi1/0/1   | 02 00 5e 10 00 01         Gi0/49 to a u... b
  Gi1/0/2   | 02 00 5e 10 00 02         505    Gi0/50    c
""",
    "os10": """\
Loc PortID   Rem Host Name     Rem Port Id      Rem Chassis Id
--------------------------------------------------------------
Gi 1/0/1     b                 Gi0/49           02:00:5e:10:00:01
Gi 1/0/2     c                 Gi0/50           02:00:5e:10:00:02
""",
    "sr os": """\
Lcl Port      Scope Remote Chassis ID  Index  Remote Port     Remote Sys Name
-----------------------------------------------------------------------------
Gi1/0/1       NB    02:00:5E:10:00:01  1      Gi0/49          b.frankfurt.exa*
Gi1/0/2       NB    02:00:5E:10:00:02  2      Gi0/50          c
=============================================================================
* indicates that the corresponding row element may have been truncated.
Number of neighbors : 2
""",
    "huawei": """\
Local Intf       Neighbor Dev             Neighbor Intf             Exptime(s)
Gi1/0/1          b                        Gi0/49                    103
Gi1/0/2          c                        Gi0/50                    99
""",
    "without columns": "Port Neighbor Device ID Neighbor Port ID TTL\n"
    "Gi1/0/1 b Gi0/49 120\nGi1/0/2 c Gi0/50 120\n",
}
PARAGRAPHS = {
    "ios": "------------\nLocal Intf: {own}\nChassis id: {mac}\nPort id: {port}\n"
    "Port Description: uplink to a\nSystem Name: {host}\n\nSystem Description:\nA switch\n\n"
    "Time remaining: 91 seconds\nManagement Addresses:\n    IP: {ip}\n\n",
    "nx-os": "Chassis id: {mac}\nPort id: {port}\nLocal Port id: {own}\nPort Description: to a\n"
    "System Name: {host}\nSystem Description: A switch\nTime remaining: 91 seconds\n"
    "System Capabilities: B, R\nEnabled Capabilities: B, R\nManagement Address: {ip}\n"
    "Management IPv6 Address: not advertised\nVlan ID: 1\n\n",
    "xr": "------------------------------------------------\nLocal Interface: {own}\n"
    "Chassis id: {mac}\nPort id: {port}\n"
    "Port Description - not advertised\nSystem Name: {host}\n\nSystem Description:\nA router\n\n"
    "Time remaining: 91 seconds\nHold Time: 120 seconds\nSystem Capabilities: R\n"
    "Enabled Capabilities: R\nManagement Addresses:\n  IPv4 address: {ip}\n\n",
    "eos": "Interface {own} detected 1 LLDP neighbors:\n\n"
    '  Neighbor {mac}/"{port}", age 3 seconds\n  - Chassis ID type: MAC address (4)\n'
    "    Chassis ID     : {mac}\n  - Port ID type: Interface name (5)\n"
    '    Port ID     : "{port}"\n  - Time To Live: 120 seconds\n  - System Name: "{host}"\n'
    "  - Management Address Subtype: IPv4\n    Management Address        : {ip}\n\n",
    "junos": "LLDP Neighbor Information:\nLocal Information:\nLocal Interface    : {own}\n"
    "Local Port ID      : 519\n\nNeighbour Information:\nChassis ID         : {mac}\n"
    "Port type          : Locally assigned\nPort ID            : 517\nPort description   : {port}\n"
    "System name        : {host}\n\nManagement Info\n        Address           : {ip}\n",
    "cdp": "-------------------------\nDevice ID: {host}\nEntry address(es):\n  IP address: {ip}\n"
    "Platform: cisco C9300,  Capabilities: Switch IGMP\n"
    "Interface: {own},  Port ID (outgoing port): {port}\nHoldtime : 164 sec\n\nVersion :\nIOS\n\n"
    "advertisement version: 2\n\n",
    "cdp on nx-os": "----------------------------------------\nDevice ID:{host}(FDO21120U8N)\n"
    "System Name: {host}\n\nInterface address(es):\n    IPv4 Address: {ip}\n"
    "Platform: N9K-C93180YC, Capabilities: Router Switch\n"
    "Interface: {own}, Port ID (outgoing port): {port}\nHoldtime: 164 sec\n\nVersion:\nNX-OS\n\n"
    "Mgmt address(es):\n    IPv4 Address: {ip}\n\n",
    "cdp on xr": "-------------------------\nDevice ID: {host}\nSysName : {host}\n"
    "Entry address(es):\n  IPv4 address: {ip}\nPlatform: cisco NCS-5500,  Capabilities: Router\n"
    "Interface: {own}\nPort ID (outgoing port): {port}\nHoldtime : 164 sec\n\nVersion :\n7.5.2\n\n"
    "advertisement version: 2\nDuplex: full\n\n",
    "comware": "LLDP neighbor-information of port 1[{own}]:\nLLDP agent nearest-bridge:\n"
    " LLDP neighbor index : 1\n Chassis type        : MAC address\n Chassis ID          : {mac}\n"
    " Port ID type        : Interface name\n Port ID             : {port}\n"
    " Port description    : to a\n System name         : {host}\n Management address  : {ip}\n"
    " Maximum frame size  : 9216\n\n",
    "saos": "|{own}  |{port}  |  Chassis Id: {mac}  |\n|   |   |   Mgmt Addr: {ip}  |\n"
    "|   |   | System Name: {host}  |\n+---+---+---+\n",
}
B = {"own": "Gi1/0/1", "host": "b", "port": "Gi0/49", "mac": "0200.5e10.0001", "ip": "192.0.2.1"}
C = {"own": "Gi1/0/2", "host": "c", "port": "Gi0/50", "mac": "0200.5e10.0002", "ip": "192.0.2.2"}
LINKS = ["a:Gi1/0/1--b:Gi0/49", "a:Gi1/0/2--c:Gi0/50"]


def paragraphs(form, *neighbours):
    return "".join(PARAGRAPHS[form].format(**each) for each in neighbours or (B, C))


def rows(keys, **more):
    return [{key: each[name] for key, name in keys.items()} | more for each in (B, C)]


JUNOS = {
    "lldp-local-port-id": "own",
    "lldp-remote-system-name": "host",
    "lldp-remote-port-description": "port",
}
JSON = {
    "eos": {
        "lldpNeighbors": rows({"port": "own", "neighborDevice": "host", "neighborPort": "port"})
    },
    "eos detail": {
        "lldpNeighbors": {
            n["own"]: {
                "lldpNeighborInfo": [
                    {
                        "systemName": n["host"],
                        "neighborInterfaceInfo": {"interfaceId": f'"{n["port"]}"'},
                    }
                ]
            }
            for n in (B, C)
        }
    },
    "nx-os": {
        "TABLE_nbor": {
            "ROW_nbor": rows({"l_port_id": "own", "chassis_id": "host", "port_id": "port"})
        }
    },
    "cdp": {
        "TABLE_cdp_neighbor_brief_info": {
            "ROW_cdp_neighbor_brief_info": rows(
                {"intf_id": "own", "device_id": "host", "port_id": "port"}, ttl=146
            )
        }
    },
    "junos": {
        "lldp-neighbors-information": [
            {
                "lldp-neighbor-information": [
                    {k: [{"data": v}] for k, v in row.items()} for row in rows(JUNOS)
                ]
            }
        ]
    },
}
TEXTS = {f"{name} table": text for name, text in TABLES.items()}
TEXTS |= {f"{name} detail": paragraphs(name) for name in PARAGRAPHS}
TEXTS |= {f"{name} json": json.dumps(value, indent=1) for name, value in JSON.items()}


@pytest.mark.parametrize("form", TEXTS)
def test_each_form_gives_its_links_also_with_prompts_and_a_pager(imported, form):
    assert imported(("a.txt", TEXTS[form])).links == LINKS
    lines = TEXTS[form].splitlines()
    for every in (2, 3):
        paged = [" --More--         " * (n % every == 1) + line for n, line in enumerate(lines)]
        log = ["RP/0/RP0/CPU0:a#show lldp neighbors", *paged, "RP/0/RP0/CPU0:a#exit", "Bye now."]
        assert imported("\r\n".join(log)).links == LINKS


@pytest.mark.parametrize("form", PARAGRAPHS)
@pytest.mark.parametrize("end", ["\r", "\r\r\n"])
def test_other_line_ends_keep_paragraphs_apart(imported, form, end):
    assert imported(("a.txt", paragraphs(form).replace("\n", end))).links == LINKS


def test_huaweis_paragraphs(imported):
    form = (
        "{own} has 1 neighbor(s):\n\nNeighbor index :1\nChassis type   :MAC address\n"
        "Chassis ID     :{mac}\nPort ID type   :Interface name\nPort ID        :{port}\n"
        "Port description    :to a\nSystem name         :{host}\nSystem description  :A switch\n"
        "System capabilities supported   :bridge router\nManagement address value :{ip}\n\n"
    )
    text = "".join(form.format(**n | {"host": n["host"] * 3}) for n in (B, C)).replace("Gi", "GE")
    assert imported(("a.txt", text)).links == ["a:GE1/0/1--bbb:GE0/49", "a:GE1/0/2--ccc:GE0/50"]


def test_a_long_cell_pushes_the_rest_of_its_row(imported):
    text = TABLES["junos"].replace("Gi0/49             b", "to the core, by the long way round b")
    assert imported(("a.txt", text)).topology.links[0].ends == ("a", "b")


def test_a_name_that_was_cut_is_completed_or_pointed_out(imported):
    cut = ("a.txt", IOS_TABLE.replace("b.frankfurt.example.", "frankfurt-backbone-r"))
    assert "may be cut" in imported(cut).notes
    other = (
        "frankfurt-backbone-r1.json",
        json.dumps({"Gi0/49": [{"hostname": "a", "port": "Gi1/0/1"}]}),
    )
    assert imported(cut, other).nodes == ["a", "frankfurt-backbone-r1", "c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (IOS_TABLE.replace("displayed: 2", "displayed: 3"), "lists 3 LLDP or CDP neighbours"),
        (IOS_TABLE.partition("  120      " + " " * 18)[0], "cut short, or askew: c  "),
        (paragraphs("nx-os").rpartition("Local Port")[0], "of which 1 can be read"),
        ("<rpc-reply><lldp-neighbors-information/></rpc-reply>", "seems to be LLDP"),
    ],
    ids=["a row lost", "a row cut", "a paragraph cut", "xml"],
)
def test_what_is_not_all_there_is_refused(refused, text, cause):
    assert cause in refused(text)


@pytest.mark.parametrize("form", PARAGRAPHS)
def test_two_devices_with_the_factorys_name_stay_apart(imported, form):
    text = paragraphs(form, B | {"host": "Switch"}, C | {"host": "Switch"})
    result = imported(("a.txt", text.replace("FDO21120U8N", "FDO21120U8X", 1)))
    assert len({link.ends[1] for link in result.topology.links}) == 2
    assert "kept apart devices of one name" in result.notes


def test_namesakes_that_different_devices_see_stay_apart(imported):
    files = [
        (f"{name}.txt", paragraphs("ios", n | {"host": "tor"})) for name, n in (("x", B), ("y", C))
    ]
    assert imported(*files).nodes == ["x", "tor@02005e100001", "y", "tor@02005e100002"]


def test_without_chassis_ids_a_factorys_name_is_no_name(imported):
    text = TABLES["eos"].replace(" b     ", " Switch").replace(" c     ", " Switch")
    result = imported(("a.txt", text))
    assert (result.links, "with the factory's name: switch" in result.notes) == ([], True)


def test_a_nexus_with_a_chassis_id_for_each_port_is_one_device(imported):
    text = paragraphs("ios", B, C | {"host": "b", "ip": B["ip"]})
    assert imported(("a.txt", text)).nodes == ["a", "b"]


def test_files_that_were_joined_with_their_byte_order_marks_keep_their_devices(imported):
    logs = (f"\ufeff{name}#show lldp neighbors\n{IOS_TABLE}" for name in ("x", "y"))
    assert {link.ends[0] for link in imported("".join(logs)).topology.links} == {"x", "y"}
