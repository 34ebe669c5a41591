"""Sizes past which input is refused. Each is far above any real use."""

MAX_TEXT = 1_000_000  # characters in one text
MAX_RECORD = 16_000_000  # characters in one record of a file
MAX_NESTING = 100  # levels of JSON or XML
MAX_WORKBOOK = 2_000_000_000  # bytes of an xlsx file once unpacked, as it is read whole

TEXT_TOO_LONG = f"longer than the limit of {MAX_TEXT:,} characters"
RECORD_TOO_LONG = f"a record is longer than the limit of {MAX_RECORD:,} characters"
TOO_DEEP = f"nested too deeply: the limit is {MAX_NESTING} levels"
