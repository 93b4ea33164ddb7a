"""A page's save writes a file only if it is still the version that the page knows."""

import json
from concurrent.futures import ThreadPoolExecutor


def test_of_saves_from_one_version_one_lands_and_a_late_one_never_does(start_lab):
    lab = start_lab()
    file = lab.home / "a b.txt"
    file.write_text("start")

    def save(text, version, writer, number=1, path=file.name):
        known = {key: version.get(key) for key in ("last_modified", "hash")}
        condition = json.dumps({"writer": writer, "number": number, **known})
        headers = {"Authorization": f"token {lab.token}", "X-Gpunb-Save": condition}
        model = {"type": "file", "format": "text", "content": text}
        return lab.request("PUT", f"api/contents/{path}", json=model, headers=headers)

    for query in ("", "?hash=1"):  # JupyterLab 4.0 knows only a file's time
        opened = lab.request("GET", f"api/contents/{file.name}{query}").json()
        tabs = [f"tab {n}{query}" for n in range(8)]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(save, tabs, [opened] * 8, tabs))
        codes = [answer.status_code for answer in answers]
        assert sorted(codes) == [200] + [412] * 7
        assert file.read_text() == tabs[codes.index(200)]

    # The later save has put the same text back, so the file's hash alone would let the late one in.
    saved, text = answers[codes.index(200)].json(), file.read_text()
    assert save(text, saved, "slow", number=2).status_code == 200
    assert save("late", saved, "slow", number=1).status_code == 409
    assert file.read_text() == text

    assert save("x", saved, ["no", "name"]).status_code == 400
    assert save("x", saved, "tab", path=".hidden").status_code == 400
    file.unlink()
    assert save("again", saved, "tab").status_code == 200
    assert file.read_text() == "again"
