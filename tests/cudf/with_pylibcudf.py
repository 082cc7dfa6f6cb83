"""cuDF's self-test, and the calls of other libraries that a pylibcudf suite meets."""

import tempfile

import cupy
import pylibcudf as plc
from find_stream import function
from rmm.pylibrmm.stream import Stream

ROWS = 100_000


class TestStream:
    def __cuda_stream__(self):
        return (0, function())


plc.utils.CUDF_DEFAULT_STREAM = Stream(TestStream())

try:
    plc.Column.from_iterable_of_py([1, 2, 3], stream=Stream())
except RuntimeError as error:
    print(error)

values = cupy.asarray(list(range(ROWS)))
cupy.cuda.Device().synchronize()
table = plc.Table([plc.Column.from_cuda_array_interface(values)])

# KvikIO moves the file's bytes, and nvCOMP compresses them.
with tempfile.NamedTemporaryFile() as file:
    parquet = plc.io.parquet
    writer = parquet.ParquetWriterOptions.builder(plc.io.SinkInfo([file.name]), table)
    parquet.write_parquet(writer.compression(plc.io.types.CompressionType.ZSTD).build())
    reader = parquet.ParquetReaderOptions.builder(plc.io.SourceInfo([file.name])).build()
    print(parquet.read_parquet(reader).tbl.num_rows(), "rows")
