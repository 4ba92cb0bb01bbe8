"""VCF and BCF files as streams of genotypes. No index is needed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO

import numpy as np

from admixscope.data.arrays import Ints
from admixscope.data.genotypes import ABSENT, MISSING, GenotypeChunk
from admixscope.errors import FormatError
from admixscope.formats.common.sources import MAX_LINE_LENGTH, InputSource
from admixscope.formats.genotypes import vcf_kernels as kernels
from admixscope.formats.genotypes.bgzf import iterate_decompressed
from admixscope.formats.genotypes.streams import (
    FILTERED,
    INVARIANT,
    MULTIALLELIC,
    NOT_SNP,
    GenotypeFile,
    ParsedBatch,
    ParseTask,
    split_chromosomes,
)
from admixscope.parallel import Runner

MAX_PLOIDY = 16
# Ploidy is taken from the first sites: at least so many bytes of them, and more until every sample has a call.
_PLOIDY_PROBE_BYTES, _MAX_PLOIDY_PROBES = 1 << 17, 256
_SKIP_REASONS = (MULTIALLELIC, INVARIANT, NOT_SNP, FILTERED)
_REMEDY = "Check it with `bcftools view`."
_UPPER_CASE = np.frombuffer(bytes(range(256)).upper(), np.uint8)


@dataclass(frozen=True, eq=False)
class _VcfRecords:
    """The records of a text VCF. `header_size` is the number of decompressed bytes before the first."""

    source: InputSource
    header: str
    header_size: int
    has_phase_sets: bool = False

    terminator = b"\n"

    @cached_property
    def samples(self) -> tuple[str, ...]:
        return tuple(self.header.rstrip("\0\r\n\t ").rpartition("\n")[2].split("\t")[9:])

    @property
    def min_record_size(self) -> int:
        return 2 * len(self.samples) + 16

    def find_record_end(self, data: Ints) -> int:
        """Return the offset after the last complete record of `data`, which starts with a record."""
        window = 1 << 16
        for end in range(len(data), 0, -window):
            if (index := data[max(end - window, 0) : end].tobytes().rfind(b"\n")) >= 0:
                return max(end - window, 0) + index + 1
        return 0

    def fill_arrays(self, data: Ints, columns: Ints, arrays: kernels.RecordArrays) -> int:
        row_count, error_offset = kernels.parse_vcf_records(data, columns, len(self.samples), arrays)
        if error_offset >= 0:
            raise self._explain_line(data[error_offset:].tobytes().partition(b"\n")[0].decode(errors="replace"))
        return row_count

    def _explain_line(self, line: str) -> FormatError:
        fields = line.rstrip().split("\t")
        site = ":".join(fields[:2])[:60]
        if len(fields) != 9 + len(self.samples):
            cause = f"the record at {site} has {len(fields)} tab-separated columns, not {9 + len(self.samples)}"
            return self.source.build_error(f"the VCF is cut short or damaged: {cause}", _REMEDY)
        if not fields[8].startswith("GT"):
            return self.source.build_error(f"there are no genotypes at {site}", "Give GT as the first FORMAT field.")
        return self.source.build_error(f"the VCF is damaged: an invalid position or genotype at {site}", _REMEDY)

    def get_chromosome(self, data: Ints, site: Ints) -> str:
        start = site[kernels.RECORD_OFFSET]
        return data[start : start + 1024].tobytes().partition(b"\t")[0].decode(errors="replace")

    def split_records(self, batches: Iterable[Ints]) -> Iterator[Ints]:
        """Yield runs of whole records from batches of bytes that start with a record."""
        remainder = np.empty(0, np.uint8)
        for batch in batches:
            data = np.concatenate([remainder, batch])
            end = self.find_record_end(data)
            remainder = data[end:]
            if end < 0 or len(remainder) > MAX_LINE_LENGTH:
                raise self.source.build_error(f"a record is damaged, or over {MAX_LINE_LENGTH:,} bytes long", _REMEDY)
            if end:
                yield data[:end]
        if len(remainder) and not self.terminator:
            raise self.source.build_error("the BCF is cut short within a record", _REMEDY)
        if len(remainder):
            yield np.append(remainder, np.frombuffer(self.terminator, np.uint8))

    def parse(self, data: Ints, columns: Ints, slot_count: int) -> ParsedBatch:
        max_rows = len(data) // self.min_record_size + 1
        arrays = kernels.RecordArrays(
            np.empty((max_rows, 6), np.int64),
            np.empty((max_rows, len(columns), slot_count), np.int8),
            np.empty((max_rows, len(columns)), bool),
            np.empty((max_rows * self.has_phase_sets, len(columns)), np.int32),
            np.zeros(len(_SKIP_REASONS), np.int64),
        )
        sites = arrays.sites[: self.fill_arrays(data, columns, arrays)]
        reference, alternative, ancestral_base = _UPPER_CASE[sites[:, kernels.REFERENCE :].T.copy()]
        ancestral = np.select([ancestral_base == reference, ancestral_base == alternative], [0, 1], MISSING)
        ancestral[ancestral_base == ord("N")] = MISSING
        whole = GenotypeChunk(
            chromosome="",
            position=sites[:, kernels.POSITION].copy(),
            reference=reference.view("S1"),
            alternative=alternative.view("S1"),
            ancestral=ancestral.astype(np.int8),
            alleles=arrays.alleles,
            phased=arrays.phased,
            phase_set=arrays.phase_set if self.has_phase_sets else None,
        )
        keys = sites[:, kernels.CHROMOSOME_KEY]
        chunks = split_chromosomes(whole, keys, lambda row: self.get_chromosome(data, sites[row]))
        return ParsedBatch(chunks, dict(zip(_SKIP_REASONS, arrays.skipped.tolist(), strict=True)))

    def create_tasks(self, columns: Ints, slot_count: int, runner: Runner) -> Iterator[ParseTask]:
        with closing(iterate_decompressed(self.source, runner)) as batches:
            for data in self.split_records(_skip_bytes(batches, self.header_size)):
                yield partial(self.parse, data, columns, slot_count)


class _BcfRecords(_VcfRecords):
    terminator = b""

    @property
    def min_record_size(self) -> int:
        return len(self.samples) + kernels.BCF_MIN_RECORD_BYTES

    @cached_property
    def _chromosomes(self) -> dict[int, str]:
        return {index: name for name, index in self._read_dictionary("contig", {}).items()}

    @cached_property
    def _keys(self) -> tuple[int, int, int]:
        dictionary = self._read_dictionary("FILTER|INFO|FORMAT", {"PASS": 0})
        return dictionary.get("GT", -1), dictionary.get("PS", -1), dictionary.get("AA", -1)

    def _read_dictionary(self, kinds: str, dictionary: dict[str, int]) -> dict[str, int]:
        """Records refer to header lines by their `IDX`, or else by their order."""
        for line in re.findall(rf"^##(?:{kinds})=(<.*>)", self.header, re.MULTILINE):
            if name := re.search(r"[<,]ID=([^,>]+)", line):
                index = re.search(r",IDX=(\d{1,9})>$", line)
                dictionary.setdefault(name[1], int(index[1]) if index else len(dictionary))
        return dictionary

    def find_record_end(self, data: Ints) -> int:
        return kernels.find_bcf_record_end(data)

    def fill_arrays(self, data: Ints, columns: Ints, arrays: kernels.RecordArrays) -> int:
        row_count, error_offset = kernels.parse_bcf_records(data, columns, len(self.samples), self._keys, arrays)
        if error_offset >= 0:
            position = int.from_bytes(data[error_offset + 12 : error_offset + 16].tobytes(), "little") + 1
            raise self.source.build_error(f"the record at position {position} is damaged or has no genotypes", _REMEDY)
        return row_count

    def get_chromosome(self, data: Ints, site: Ints) -> str:
        if (index := int(site[kernels.CHROMOSOME_KEY])) not in self._chromosomes:
            raise self.source.build_error(f"a record is on contig number {index}, which the header lacks", _REMEDY)
        return self._chromosomes[index]


def _skip_bytes(batches: Iterable[Ints], count: int) -> Iterator[Ints]:
    for batch in batches:
        if count < len(batch):
            yield batch[count:]
        count = max(count - len(batch), 0)


def _read_header(source: InputSource, stream: IO[bytes]) -> _VcfRecords:
    if source.magic.startswith(b"BCF"):
        size = int.from_bytes(stream.read(9)[5:], "little")
        return _BcfRecords(source, stream.read(size).decode(errors="replace"), 9 + size)
    lines: list[bytes] = []
    while (line := stream.readline(MAX_LINE_LENGTH)) and not line.startswith(b"#CHROM\t"):
        if line.strip() and not line.removeprefix(b"\xef\xbb\xbf").startswith(b"##"):
            raise source.build_error("the VCF's header has no tab-separated #CHROM line", _REMEDY, len(lines) + 1)
        lines.append(line)
    header = b"".join([*lines, line])
    return _VcfRecords(source, header.decode(errors="replace"), len(header))


def open_vcf_file(source: InputSource) -> GenotypeFile:
    """Read the header, and the samples' ploidy from the first sites."""
    with source.open() as stream:
        records = _read_header(source, stream)
        has_phase_sets = "##FORMAT=<ID=PS," in records.header
        ploidy, first_site, has_records = np.zeros(len(records.samples), np.int64), None, False
        batches = (np.frombuffer(data, np.uint8) for data in iter(partial(stream.read, _PLOIDY_PROBE_BYTES), b""))
        runs = records.split_records(batches) if records.samples else iter(())
        for probe_count, data in enumerate(runs, start=1):
            has_phase_sets |= bool(records.terminator) and bool(re.search(rb"\tGT[:\w]*:PS[:\t]", data.data))
            batch = records.parse(data, np.arange(len(ploidy)), MAX_PLOIDY)
            has_records |= bool(batch.chunks) or any(batch.skipped.values())
            for chunk in batch.chunks:
                first_site = first_site or (chunk.chromosome, int(chunk.position[0]))
                # A lone "." stands for a missing call of any ploidy.
                is_informative = (chunk.alleles[:, :, 0] != MISSING) | (chunk.alleles[:, :, 1] != ABSENT)
                is_used = (chunk.alleles != ABSENT).any(axis=0, where=is_informative[:, :, None])
                ploidy = np.maximum(ploidy, is_used.sum(axis=1))
            if first_site and (ploidy.all() or probe_count >= _MAX_PLOIDY_PROBES):
                break
    if not has_records:
        raise source.build_error("the VCF has no genotypes", "Give a file with samples, sites and the GT field.")
    return GenotypeFile(
        source=source,
        samples=records.samples,
        ploidy=ploidy,
        first_site=first_site or ("", 0),
        create_tasks=replace(records, has_phase_sets=has_phase_sets).create_tasks,
    )
