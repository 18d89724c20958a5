"""Tables with borders, with headers of any words, and with NetBox's displayed names."""

import pytest

LINK = ["ams:e1--fra:e2"]


@pytest.mark.parametrize(
    "text",
    [
        "| A | A port | B | B port |\n|:--|---|---|--:|\n| ams | e1 | fra | e2 |\n",
        " source | source_port | target | target_port\n----+---+---+---\n ams | e1 | fra | e2\n",
        "┌───┬───┐\n│ A │ A port │ B │ B port │\n├───┼───┤\n│ ams │ e1 │ fra │ e2 │\n└───┴───┘\n",
        "a,a port,b,b port\n---,---,---,---\nams,e1,fra,e2\n===,===,===,===\n",
        "device\tlocal_interface\tneighbor\tneighbor_interface\nams\te1\tfra\te2\n",
    ],
    ids=["markdown", "psql", "box", "csv", "tabs"],
)
def test_a_border_is_no_row(imported, text):
    result = imported(text, "| node | address |\n| --- | --- |\n| ams | 10.255.0.1 |\n")
    assert (result.nodes, result.links) == (["ams", "fra"], LINK)
    assert "---" not in result.notes


@pytest.mark.parametrize("header", ["\ufeffsource,target", "Source,Target"])
def test_the_header_of_a_file_that_was_appended_is_no_link(imported, header):
    assert imported(f"source,target\nams,fra\n{header}\nfra,par\n").nodes == ["ams", "fra", "par"]


@pytest.mark.parametrize("header", ["source,target", "target,source,cost"])
def test_an_appended_table_with_other_columns_is_refused(refused, header):
    assert "line 3: a second header" in refused(f"source,target,cost\nams,fra,1\n{header}\nx,y\n")


def test_nodes_may_have_the_letters_of_the_header(imported):
    assert imported("a,b\nA,B\n").nodes == ["A", "B"]


@pytest.mark.parametrize(
    ("rows", "total"),
    [("ams,fra", "Total,1"), ("ams,fra\nfra,par", "Summe:,2 Kabel"), ("1,2\n2,3", "Count,2")],
)
def test_a_total_is_no_link(imported, rows, total):
    result = imported(f"source,target\n{rows}\n{total}\n")
    assert result.links == imported(f"source,target\n{rows}\n").links
    assert "seems to be a total" in result.notes


@pytest.mark.parametrize("rows", ["ams,fra\nfra,1", "ams,7\nfra,1", "7,8\ngw,8"])
def test_a_node_of_the_last_row_may_be_a_number(imported, rows):
    assert len(imported(f"source,target\n{rows}\n").links) == 2


def test_a_header_of_two_rows_is_refused(refused):
    assert "second row of titles" in refused("|Local|Remote|\n+--+--+\n|Port|Port|\n|1|7|\n")


@pytest.mark.parametrize(
    "header",
    [
        "device_name,local_intf,peer_name,peer_intf",
        "Hostname,Interface,Neighbor Device,Neighbor Port",
        "local_switch,local_port_id,remote_system_name,remote_port_id",
        "SrcRouter,SrcIf,DstHost,DstInterfaceName",
        "sysname,port,nbr_name,nbr_port",
        "from,from_interface,to_device,to_port",
        "Device A Name,Device A Port,Device B Name,Device B Port",
        "source_device,source_device_port,target_device,target_device_port",
        "From Device,From Port Number,To Device,To Port Number",
    ],
)
def test_each_side_may_have_its_own_words(imported, header):
    assert imported(f"{header}\nams,e1,fra,e2\n").links == LINK


CABLES = "ID,Device A,Termination A,Device B,Termination B\n"


def test_netboxs_asset_tags_and_labels_are_no_part_of_a_name(imported):
    cables = CABLES + '1,ams (T 7),"e1 (WAN, north)","fra (8),par (9)","e2 (in),e3"\n'
    addresses = "IP Address,Parent,Interface\n10.255.0.1/32,ams (T 7),lo0 (id)\n"
    addresses += "10.0.0.0/31,ams (T 7),e1 (WAN)\n"
    result = imported(cables.replace('"fra (8),par (9)","e2 (in),e3"', "fra (8),e2"), addresses)
    assert (result.links, result.topology.nodes[0].address) == (LINK, "10.255.0.1")
    assert result.topology.links[0].addresses == ("10.0.0.0", None)
    assert imported(cables).links == [*LINK, "ams:e1--par:e3"]


@pytest.mark.parametrize("tag", ["T7 (old)", "(a (b)) 7", "T7, leased (2031)"])
def test_a_tag_or_label_may_hold_brackets_and_commas(imported, tag):
    row = f'1,"ams ({tag})","e1 ({tag})","fra ({tag}),par","e2 ({tag}),e3"\n'
    assert imported(CABLES + row).links == [*LINK, "ams:e1--par:e3"]


def test_a_tag_stays_where_only_it_tells_two_devices_apart(imported):
    result = imported(CABLES + "1,ams,e1,panel (7),1\n2,ams,e2,panel (8),1\n")
    assert result.nodes == ["ams", "panel (7)", "panel (8)"]


def test_an_update_knows_the_nodes_and_ports_that_kept_their_tags(run_import, tmp_path):
    (path := tmp_path / "old.yaml").write_text(
        "nodes: [{id: ams (7)}, {id: fra}]\n"
        "links: [{ends: [ams (7), fra], ports: [e1 (WAN), e2 (in)]}]\n"
    )
    shown = run_import([CABLES + "1,ams (7),e1 (WAN),fra,e2 (in)\n"], ["--update", str(path)])[1]
    assert shown.err.endswith("changed 2\n") and "ports: [e1, e2]" in shown.out


def test_a_table_gives_an_address_in_each_family(imported):
    rows = "ams,lo,10.255.0.1\nams,lo,2001:db8::1\nams,e1,10.0.0.0/31\n"
    rows += "ams,e1,2001:db8:1::/127\nams,e1,fe80::1\n"
    topology = imported("a,a port,b,b port\nams,e1,fra,e2\n", f"node,port,address\n{rows}").topology
    assert (topology.nodes[0].address, topology.nodes[0].address6) == ("10.255.0.1", "2001:db8::1")
    [link] = topology.links
    assert (link.addresses, link.addresses6) == (("10.0.0.0", None), ("2001:db8:1::", None))
