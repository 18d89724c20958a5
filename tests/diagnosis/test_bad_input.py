import numpy as np
import pytest

from faultd import Diagnosis, InputError, Method
from tests.diagnosis.cases import from_matrix, from_paths


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.observe("shap", failed=True), "no probe 'shap'; did you mean 'shop'"),
        (lambda d: d.observe(["shop"], failed=True), "no probe"),
        (lambda d: d.observe("shop", failed="no"), "give True, False or None"),
        (lambda d: d.observe("shop", failed=float("nan")), "give True, False or None"),
        (lambda d: d.explain("wob"), "no component 'wob'; did you mean 'web'"),
        (lambda d: d.next_probes(2, pending=["x"]), "no probe 'x'"),
        (lambda d: d.next_probe(agents=["office"]), "no agent 'office'"),
        (lambda d: d.faults(90), "from 0 to 1"),
        (lambda d: d.suspects(-1), "0 or more"),
    ],
)
def test_a_bad_call_leaves_the_diagnosis_as_it_was(call, message):
    diagnosis = Diagnosis(from_paths({"shop": ["dns", "web"], "resolve": ["dns"]}))
    diagnosis.observe("shop", failed=np.True_)
    before = diagnosis.suspects()
    with pytest.raises(InputError, match=message):
        call(diagnosis)
    assert before and diagnosis.suspects() == before


@pytest.mark.parametrize("prior", [0, -1, np.nan, np.inf])
def test_an_impossible_prior(prior):
    with pytest.raises(InputError, match="'c1' has the prior"):
        Diagnosis(from_matrix(np.eye(2), [1, prior]))


@pytest.mark.parametrize("share", [-0.5, 1.5, np.nan])
def test_an_impossible_share(share):
    with pytest.raises(InputError, match=r"probe 'p1' has the share .* for 'c0'"):
        Diagnosis(from_matrix(np.array([[1, 1], [share, 1]])))


def test_an_empty_topology():
    with pytest.raises(InputError, match="the topology is empty"):
        Diagnosis(from_matrix(np.zeros((0, 3))))


def test_a_path_in_place_of_a_topology():
    with pytest.raises(InputError, match="load_topology"):
        Diagnosis("topology.yaml")


def test_priors_far_apart_give_no_nan():
    diagnosis = Diagnosis(from_matrix(np.ones((3, 2)), [1e-300, 1e300]))
    diagnosis.observe("p0", failed=True)
    assert [fault.component for fault in diagnosis.faults()] == ["c1"]
    assert np.isfinite([suspect.probability for suspect in diagnosis.suspects()]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihood": "integreted"}, "did you mean 'integrated'"),
        ({"noise": "loud"}, "not one of response_dependent, constant"),
        ({"likelihood": "known", "miss": 0.1}, "needs both"),
        ({"likelihood": "known", "miss": 0.6, "false_alarm": 0.5}, "less than 1"),
        ({"likelihood": "known", "miss": 10, "false_alarm": 0.5}, "from 0 to 1"),
        ({"likelihood": "known", "noise": "constant", "miss": 0, "false_alarm": 0.1}, "equal"),
        ({"miss": 0.1}, "only by the likelihood 'known'"),
        ({"likelihood": "bound", "min_noise": 0.4, "max_noise": 0.2}, "above max_noise"),
        ({"likelihood": "bound", "max_noise": float("nan")}, "from 0 to 1"),
    ],
)
def test_a_method_that_makes_no_sense(options, message):
    with pytest.raises(InputError, match=message):
        Method(**options)
