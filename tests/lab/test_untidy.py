"""Real routers with the habits that misled a release, and with Linux's own limits on ICMP."""

import json

import pytest
import yaml

from tests.lab import plan
from tests.support.processes import faultd


@pytest.fixture(scope="module")
def stock_lab(new_lab):
    with new_lab(plan.STOCK_OSPF) as lab:
        yield lab


@pytest.fixture
def lab(stock_lab):
    yield stock_lab
    stock_lab.repair()


def openings(daemon):
    return [step for step, _ in daemon.story() if step != "changed"]


def test_routers_that_limit_pings_are_well_and_a_cut_between_them_is_named(lab, tolerant):
    """The file asks for large pings to routers, as the release's import did."""
    lab.network.police_icmp("ber", per_s=10)
    for router in plan.ROUTERS:
        lab.network.police_icmp_bytes(router, bits_per_s=130_000)
    with lab.daemon(lab.write_topology(), **tolerant) as daemon:
        daemon.wait_a_while(45)
        assert daemon.story() == []
        lab.network.cut("ber--fra")
        daemon.wait(daemon.open_faults, "fault")
        daemon.wait_a_while(5)
        assert (daemon.groups(), openings(daemon)) == ([{"ber--fra"}], ["opened"])


def test_loss_on_a_link_that_the_file_lacks_is_that_links_before_and_after_an_update(lab, tolerant):
    link = plan.LINKS["fra--par"]
    ends = list(map(plan.address, link.ends))  # which are the routers' ids

    def is_the_link(name):
        return all(end in name for end in ends) or any(each in name for each in link.addresses)

    lab.network.cut(link.id)
    lab.network.wait_for_routes()
    path = lab.import_topology()
    with lab.daemon(path, **tolerant) as daemon:
        assert len(daemon.topology.links) == len(plan.LINKS) - 1
        daemon.wait_for_replies()
        lab.repair()
        daemon.wait_a_while(10)
        lab.network.lose(link.id, 10)
        daemon.wait(daemon.open_faults, "fault", 180)
        assert any(map(is_the_link, daemon.groups()[0])), daemon.events()

        done = faultd("import", *lab.paste("lon"), "--update", path)
        assert done.returncode == 0, done.stderr
        path.write_text(done.stdout)
        assert len(yaml.safe_load(done.stdout)["links"]) == len(plan.LINKS)
        assert daemon.reload()
        daemon.wait_a_while(10)
        assert [any(map(is_the_link, group)) for group in daemon.groups()] == [True]
        assert openings(daemon) == ["opened"]


def test_hidden_subnets_hide_neither_a_dead_router_nor_a_link_without_carrier(new_lab, tolerant):
    with (
        new_lab(plan.HIDDEN_SUBNETS) as lab,
        lab.daemon(lab.import_topology(), **tolerant) as daemon,
    ):
        router, link = daemon.id_of("par"), daemon.id_of(plan.PAIR[0])
        daemon.wait_for_paths()
        lab.network.cut(plan.PAIR[0])  # which no agent can ping, and whose twin takes over
        daemon.wait(lambda: daemon.total("faultd_bypassed", component=link), "warning", 150)
        assert daemon.named() <= {link}

        lab.network.cut_off("par")
        daemon.wait(lambda: router in daemon.open_faults(), "dead router")
        daemon.wait_a_while(5)
        assert daemon.open_faults().keys() - {link} == {router}
        its_links = (daemon.id_of(each.id) for each in plan.links_at("par", plan.LINKS))
        assert daemon.named() <= {router, link, *its_links}


def test_two_branches_that_lose_the_broker_together_are_one_fault(new_lab, tolerant):
    document = plan.BRANCHES.inventory() | {"mesh": [{"kind": "icmp", "targets": ["hq"]}]}
    with new_lab(plan.BRANCHES) as lab:
        (path := lab.folder / "branches.json").write_text(json.dumps(document))
        with lab.daemon(path, **tolerant) as daemon:
            daemon.wait_for_replies()
            lab.network.kill_router("east")
            daemon.wait(daemon.open_faults, "fault")
            daemon.wait(lambda: daemon.total("faultd_agent_up") == 1, "two absent agents")
            (group,) = daemon.groups()
            assert {"east"} <= group <= {"east", "east--hq"}
            assert openings(daemon) == ["opened"]
