"""Apache Parquet."""

from pathlib import Path

from gpubench.data.frames import from_frame
from gpubench.data.table import Table


def read(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    # An open file, because the library would take a name like s3://... for an address.
    with path.open("rb") as file:
        return from_frame(ParquetFile(file).read().to_pandas(), path.name)
