import pytest

from jupyterlab_gpu.node.job import parse_limit


@pytest.mark.parametrize(
    ("text", "name", "seconds"),
    [
        ("RunTime=00:00:01 TimeLimit=04:00:00 TimeMin=N/A", "TimeLimit", 14400),
        ("RunTime=00:00:01 TimeLimit=2-00:00:00 TimeMin=N/A", "TimeLimit", 172800),
        ("RunTime=00:00:01 TimeLimit=UNLIMITED TimeMin=N/A", "TimeLimit", None),
        ("hard resource_list:  h_rt=600,k40=TRUE\nh_rt      12:00:00", "h_rt", 600),
        ("s_rt      00:01:00\nh_rt      INFINITY", "h_rt", None),
        ("", "h_rt", None),
    ],
)
def test_the_smallest_limit_is_read_from_a_schedulers_output(text, name, seconds):
    assert parse_limit(text, name) == seconds
