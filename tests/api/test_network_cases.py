"""Real and constructed inputs on which a network can be confidently wrong."""

from dataclasses import replace

import msprime
import numpy as np
import pytest

from admixscope import AdmixscopeError, Runner, infer_network, simulate_network
from admixscope.data.network import Edge, Network
from admixscope.network.graph.distance import compute_best_match_error
from admixscope.network.simulate import NetworkSimulationConfig, simulate_loci
from admixscope.report.network.methods import write_methods


@pytest.fixture
def infer(shared_cases):
    return lambda name, **options: infer_network(shared_cases / "network" / name, runner=Runner(workers=1), **options)


def check_support_agrees_with_alternatives(result):
    rivals = [result.network_of(rival.branches) for rival in result.rivals]
    for admixture in result.admixtures:
        is_shared = all(frozenset(admixture.populations) in rival.admixed_groups for rival in rivals)
        assert is_shared == (admixture.populations in result.shared_admixed)
        assert is_shared or admixture.support < 0.95
    for branch in result.branches:
        if branch.support is not None and branch.support >= 0.95:
            assert all(frozenset(branch.populations) in rival.clades() for rival in rivals)


def test_cichlid_sources_are_their_own_lineages_and_the_misfit_is_in_the_headline(infer):
    result = infer("cichlid7.counts.npz", outgroup="Outgroup", bootstrap=0)
    (admixture,) = result.admixtures
    assert (admixture.populations, sorted(admixture.sources)) == (("neocan",), [("altfas",), ("telvit",)])
    assert result.headline.startswith("neocan is admixed")
    assert "fit the data poorly" in result.headline.replace("fits", "fit")
    assert any("F1 hybrids of altfas and telvit" in warning for warning in result.warnings)


def test_heliconius_sources_omit_the_minor_recipients_of_their_lineage(infer):
    result = infer("heliconius5.counts.npz", outgroup="num", admixtures=2, bootstrap=0, admixed=["txn", "ros"])
    (admixture,) = (admixture for admixture in result.admixtures if admixture.populations == ("txn",))
    assert sorted(admixture.sources) == [("ama",), ("chi",)]


def test_heliconius_gene_flow_is_named_although_six_blocks_do_not_establish_it(infer):
    assert "admixture into txn from the lineage of ama" in infer("heliconius5.counts.npz", outgroup="num").headline


def test_one_megabase_is_not_24_independent_blocks(shared_cases):
    steps = []
    result = infer_network(
        shared_cases / "network" / "heliconius10.counts.npz",
        outgroup="num",
        bootstrap=0,
        runner=Runner(workers=1, progress=lambda label, *_: steps.append(label)),
    )
    assert result.blocks < 15
    assert [(admixture.populations, admixture.sources[1]) for admixture in result.admixtures] == [
        (("flo", "txn"), ("ama",))
    ]
    assert any("independent blocks" in warning for warning in result.warnings)
    assert "Searching networks with 0 admixtures" in steps


def test_malawi_support_agrees_with_the_alternatives(infer):
    result = infer("malawi.counts.npz", outgroup="Outgroup", admixtures=1)
    check_support_agrees_with_alternatives(result)
    assert result.admixtures[0].support < 0.95
    assert "share no admixed population" in result.headline


def test_dsuite_shows_the_tie_with_an_admixed_ancestor(infer):
    result = infer("dsuite9.counts.npz", outgroup="Outgroup", admixtures=3, bootstrap=20)
    check_support_agrees_with_alternatives(result)
    assert {admixture.populations: admixture.support for admixture in result.admixtures}[("S15",)] <= 0.5
    assert "admixture into the ancestor of S14 and S15 instead fits as well" in result.headline


def test_yeast_has_an_unidentified_direction_and_unidentified_lengths(shared_data):
    result = infer_network(shared_data / "gene-trees" / "yeast_rokas_106.nwk", outgroup="Calb", admixtures=2)
    check_support_agrees_with_alternatives(result)
    assert any(not admixture.direction_identified and admixture.support <= 0.5 for admixture in result.admixtures)
    assert "direction that is not identified" in result.headline
    assert [branch.identified for branch in result.branches if branch.length > 10] == [False, False]


def test_the_stem_of_rerooted_trees_is_not_identified(infer):
    result = infer("stem_length.nwk", outgroup="O1", admixtures=1, bootstrap=0)
    assert [branch.identified for branch in result.branches if len(branch.populations) == 4] == [False]


def test_four_taxa_cannot_identify_five_admixtures(infer):
    with pytest.raises(AdmixscopeError, match="`admixtures` is 5, but 4 populations can identify at most 2"):
        infer("four_taxa.nwk", outgroup="O1", admixtures=5)


def test_four_trees_are_too_few_to_tell(infer):
    assert "too few to tell" in infer("four_trees.nwk").headline


def test_an_arbitrary_root_is_reported_as_unknown(infer):
    assert "The root is unknown" in infer("arbitrary_root.nwk", bootstrap=0).headline
    assert "root" not in infer("arbitrary_root.nwk", outgroup="O", bootstrap=0).headline


def test_weak_branches_are_collapsed_on_request(infer):
    options = {"outgroup": "O1", "admixtures": 0, "bootstrap": 0}
    plain, collapsed = infer("stem_length.nwk", **options), infer("stem_length.nwk", min_support=96, **options)
    assert plain.log_likelihood < collapsed.log_likelihood
    with pytest.raises(AdmixscopeError, match="`min_support` is 70, but the input has no gene trees"):
        infer("malawi.counts.npz", min_support=70)


def test_gene_flow_from_the_outgroups_lineage_is_found_and_can_be_refitted():
    # C takes 20% of its ancestry from the lineage of O, at time 0.1.
    times = (0, 0, 0, 0, 0.1, 0.3, 0.6, 0.5, 2.0)
    links = [(6, 0, 1), (5, 1, 1), (4, 2, 1), (7, 3, 1), (5, 4, 0.8), (7, 4, 0.2), (6, 5, 1), (8, 6, 1), (8, 7, 1)]
    edges = tuple(Edge(parent, child, times[parent] - times[child], weight) for parent, child, weight in links)
    true = Network(("A", "B", "C", "O"), edges, times)
    data = simulate_loci(NetworkSimulationConfig(loci=300, theta=0, rho=0), 1, Runner(workers=1), true)
    options = {"populations": data.assignment, "outgroup": "O", "bootstrap": 20}
    result = infer_network(data.gene_trees, **options)
    (admixture,) = result.admixtures
    assert (admixture.populations, admixture.sources) == (("C",), (("B",), ("O",)))
    assert admixture.interval[0] < 0.8 < admixture.interval[1]
    assert not result.goodness_of_fit.is_poor
    assert all(term in write_methods(result) for term in ("model-error term", "normal prior", "Wald"))
    refitted = infer_network(data.gene_trees, start=result.network, fixed=True, **options)
    assert refitted.log_likelihood == pytest.approx(result.log_likelihood, abs=0.5)


def test_continuous_gene_flow_is_named_in_the_headline(tmp_path):
    demography = msprime.Demography.from_species_tree("(((A:1,B:1):1,(C:1,D:1):1):2,O:4);", initial_size=0.5)
    demography.set_symmetric_migration_rate(["B", "C"], 0.3)
    genealogies = msprime.sim_ancestry(
        dict.fromkeys("ABCDO", 2), demography=demography, num_replicates=800, random_seed=1
    )
    labels = {node: f"{'ABCDO'[node // 4]}{node}" for node in range(20)}
    path = tmp_path / "trees.nwk"
    path.write_text("\n".join(genealogy.first().as_newick(node_labels=labels) for genealogy in genealogies))
    result = infer_network(path, populations={name: name[0] for name in labels.values()}, outgroup="O", bootstrap=0)
    assert "looks like continuous gene flow" in result.headline


def test_few_undated_trees_of_close_populations_are_fitted_by_clade_sizes():
    data = simulate_network(populations=4, admixtures=0, loci=150, depth=0.2, theta=0, rho=0, seed=1)
    trees = replace(data.gene_trees, length=data.gene_trees.length * np.nan, dated=False)
    result = infer_network(trees, populations=data.assignment, outgroup="O", bootstrap=0)
    assert (result.statistic, result.statistic_reason.split(" are ")[0]) == ("topologies", "Clade sizes")
    assert compute_best_match_error(data.network, result.network, "O") == 0
