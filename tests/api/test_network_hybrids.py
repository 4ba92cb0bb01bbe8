"""`infer_network` on a population of one F1, beside one that mates at random."""

import msprime
import numpy as np
import pytest
from helpers import write_lines

from admixscope import Runner, infer_network

SAMPLES = {f"{name}{index}": name for name in "ABCO" for index in range(2)} | {"H0": "H"}


def write_hybrid_vcf(path, *, is_f1):
    """H0's haplotypes are further ones of A and B: one of each at every locus, or two independent draws."""
    demography = msprime.Demography.from_species_tree("(((A:2,C:2):2,B:4):2,O:6);", initial_size=1)
    replicates = msprime.sim_ancestry(
        dict.fromkeys("ABCO", 3), demography=demography, num_replicates=300, random_seed=1
    )
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    rng, lines = np.random.default_rng(1), ["##fileformat=VCFv4.2", "\t".join([*header, *SAMPLES])]
    for locus, sequence in enumerate(replicates):
        mutated = msprime.sim_mutations(sequence, 1, model="binary", discrete_genome=False, random_seed=locus + 1)
        sources = [0, 1] if is_f1 else rng.integers(2, size=2)
        for position, site in enumerate(mutated.genotype_matrix().reshape(-1, 4, 3, 2), start=1):
            calls = [*site[:, :2].reshape(-1, 2), site[sources, 2, [0, 1]]]
            lines.append(
                "\t".join([f"locus{locus}\t{position}\t.\tA\tT\t.\t.\t.\tGT", *(f"{a}/{b}" for a, b in calls)])
            )
    return write_lines(path, *lines)


@pytest.mark.parametrize("statistic", ["times", "frequencies"])
@pytest.mark.parametrize("is_f1", [True, False])
def test_an_f1_is_named_and_gives_one_admixture(tmp_path, is_f1, statistic):
    path = write_hybrid_vcf(tmp_path / "hybrid.vcf", is_f1=is_f1)
    result = infer_network(
        path, populations=SAMPLES, outgroup="O", statistic=statistic, bootstrap=0, runner=Runner(workers=1)
    )
    assert any("as F1 hybrids of A and B" in warning for warning in result.warnings) == is_f1
    (admixture,) = result.admixtures
    assert (admixture.populations, sorted(admixture.sources)) == (("H",), [("A",), ("B",)])
    assert admixture.proportions[0] == pytest.approx(0.5, abs=0.1)
