from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from echoapp.caching import cached_property


def test_two_threads_work_out_the_same_property_of_two_records_at_once():
    both = Barrier(2, timeout=10)

    class Record:
        @cached_property
        def place(self):
            return both.wait()

    records = [Record(), Record()]
    with ThreadPoolExecutor(2) as threads:
        places = list(threads.map(lambda record: record.place, records))
    assert sorted(places) == [0, 1] and [record.place for record in records] == places
