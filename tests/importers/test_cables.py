"""Tables of cables, as NetBox and people write them."""

import pytest

EXPORT = "ID,Device A,Termination A,Device B,Termination B,Type\n"
IMPORT = "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\n"
DATA = "1,r1,e1,r2,e2,CAT6\n"


@pytest.mark.parametrize(
    "text",
    [
        EXPORT + DATA + "2,r1,1,strip,3,Power\n",
        EXPORT + DATA + "2,r1,PSU0,strip,1,\n3,r2,A,strip,Outlet 2,\n",
        EXPORT + DATA + "2,r1,Console,terminals,Port 1,CAT5e\n3,r2,con0,terminals,Port 2,\n",
        IMPORT + "r1,dcim.interface,e1,r2,dcim.interface,e2\n"
        "r1,dcim.powerport,1,strip,dcim.poweroutlet,3\n"
        "r1,dcim.consoleport,2,terminals,dcim.consoleserverport,3\n",
    ],
    ids=["by type", "power by name", "console by name", "import file"],
)
def test_power_and_console_cables_carry_no_probes(imported, text):
    result = imported(text)
    assert (result.nodes, result.links) == (["r1", "r2"], ["r1:e1--r2:e2"])
    assert "skipped power and console cables: line 3" in result.notes


def test_management_cables_carry_no_probes(imported):
    result = imported(EXPORT + DATA + "2,r1,fxp0,oob,1,\n3,r2,mgmt0,oob,2,\n")
    assert result.nodes == ["r1", "r2"]
    assert "skipped management ports: line 3, line 4" in result.notes


def test_devices_of_one_name_at_two_sites_are_two_in_any_number_of_files(imported):
    header = "Device A,Termination A,Site A,Device B,Termination B,Site B\n"
    rows = ["ams-r1,e1,Ams,sw,e1,Ams\n", "fra-r1,e1,Fra,sw,e1,Fra\n"]
    addresses = "Name,Site,IP Address\nsw,Fra,192.0.2.2\nams-r1,Ams,192.0.2.1\n"
    for texts in ([header + "".join(rows)], [header + row for row in rows]):
        assert [node[:2] for node in imported(*texts, addresses).topology.nodes] == [
            *(("ams-r1", "192.0.2.1"), ("sw@Ams", None), ("fra-r1", None), ("sw@Fra", "192.0.2.2"))
        ]


def test_without_sites_a_port_that_is_used_twice_is_pointed_out(imported):
    notes = imported(EXPORT + "1,ams-r1,e1,sw,e1,\n2,fra-r1,e1,sw,e1,\n").notes
    assert "or two devices of one name: sw:e1" in notes


@pytest.mark.parametrize(
    ("row", "links"),
    [
        ('s,e0,"a,b","e1,e1"', ["a:e1--s:e0", "b:e1--s:e0"]),
        ('"a, b","e1, e2",s,e0', ["a:e1--s:e0", "b:e2--s:e0"]),
        ('s,e0,a,"e1,e2"', ["a:e1--s:e0", "a:e2--s:e0"]),
        ('s,e0,"a,b","e1,e2,e3"', ["a--s:e0", "b--s:e0"]),
        ('s,"e1,e2",a,"e3,e4"', ["a:e3--s:e1", "a:e4--s:e2"]),
        ('s,e0,"Portland, OR",e1', ["Portland, OR:e1--s:e0"]),
    ],
)
def test_a_breakout_is_a_link_to_each_termination(imported, row, links):
    assert imported(f"{EXPORT}1,{row},\n").links == links


def test_the_cables_of_a_circuit_are_one_link(imported):
    first = "1,ams,e1,,W-1: Termination A,\n2,ams,e2,,Lone: Termination A,\n"
    rest = "3,,W-1: Termination Z,,W-2: Termination Z,\n4,\u2014,W-2: Termination A,fra,e7,\n"
    for texts in ([EXPORT + first + rest], [EXPORT + rest, EXPORT + first]):
        result = imported(*texts)
        assert result.links == ["ams:e1--fra:e7"]
        assert sorted(result.topology.components[-1].labels["circuit"].split(", ")) == [
            "W-1",
            "W-2",
        ]
        assert "skipped circuits with a cable at one end: Lone" in result.notes


@pytest.mark.parametrize(
    "header",
    [
        "StartDevice,StartPort,EndDevice,EndPort",
        "LocalHost,LocalIntf,RemoteHost,RemoteIntf",
        "hostname,local_interface,neighbor,neighbor_interface",
        "Device,Interface,Peer Device,Peer Interface",
        "A-End Device,A-End Port,Z-End Device,Z-End Port",
        "Source Device Name,Source Port Name,Destination Device Name,Destination Port Name",
    ],
)
def test_headers_of_other_tools(imported, header):
    assert imported(f"{header}\na,e1,b,e2\n").links == ["a:e1--b:e2"]


def test_spellings_in_a_table_make_no_second_link(imported):
    table = "a,a port,b,b port\nsw1,Te1/1,SW2.lab,Et2\nsw2,Ethernet2,sw1.lab,TenGigE1/1\n"
    assert imported(table).links == ["sw1:Te1/1--sw2:Et2"]


def test_names_with_a_link_between_them_are_two_hosts(imported):
    assert imported("a,b\ncore,core.backup\n").links == ["core--core.backup"]


def test_addresses_of_one_small_subnet_are_the_links(imported):
    table = "a,b,ip_a,ip_b\nx,y,10.0.0.1/30,10.0.0.2/30\ny,z,10.1.0.2/24,10.1.0.3/24\n"
    links = imported(table).topology.links
    assert [link.addresses for link in links] == [("10.0.0.1", "10.0.0.2"), (None, None)]


def test_two_providers_circuits_of_one_id_are_not_joined_by_guess(imported):
    ends = [("ams", "A"), ("fra", "Z"), ("par", "A"), ("lon", "Z")]
    rows = "".join(f"9,{node},e1,,1001: Termination {side},\n" for node, side in ends)
    result = imported(EXPORT + DATA + rows)
    assert result.links == ["r1:e1--r2:e2"]
    assert "several cables at one end, as of two providers: 1001" in result.notes


def test_a_table_copied_from_a_page_or_a_terminal(imported):
    rows = "1,\x1b[32mams\x1b[0m,e1,,W-1:\u00a0Termination A,\n2,,W-1: Termination Z,fra,e7,\n"
    assert imported(EXPORT + rows).links == ["ams:e1--fra:e7"]
