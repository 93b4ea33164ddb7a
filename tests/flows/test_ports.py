"""The job's ports: the sidebar's list, `gpunb forward`, and `%tensorboard`."""

import re
import signal

import pytest
import requests
from playwright.sync_api import expect

from tests.cluster.codes import Codes
from tests.flows.cases import GRETE
from tests.server.test_ports import await_ports, ports_of
from tests.sidebar.notebook import Notebook
from tests.sidebar.tab import Tab
from tests.waiting import wait_for

#: Serves a page on the address and port that it is given, and logs each request's headers.
APP = """
import http.server, sys
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open('requests.log', 'a') as log:
            log.write(f'{self.path}\\n{self.headers}')
        self.send_response(200)
        self.send_header('Content-Type', 'text/html')
        self.end_headers()
        self.wfile.write(b'<h1>my app</h1>')
http.server.ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Page).serve_forever()
"""
CALL_JUPYTER = """async base => {
    const settled = promise => promise.then(reply => reply.status, () => 'refused');
    const [credentials, method] = ['include', 'POST'];
    await settled(fetch(`${base}api/kernels`, {method, credentials, mode: 'no-cors'}));
    const socket = new WebSocket(`ws${base.slice(4)}jupyterlab-gpu/v1/stream`);
    const opened = new Promise(resolve => {
        socket.onopen = () => resolve('open');
        socket.onerror = () => resolve('refused');
    });
    return [await settled(fetch(`${base}api/kernels`, {credentials})), await opened];
}"""


@pytest.fixture
def app(rig):
    rig.write("alice", "app.py", APP)


def start_app(jupyter, host, port):
    words = f"[sys.executable, 'app.py', {host!r}, '{port}']"
    jupyter.run(f"import subprocess, sys; app{port} = subprocess.Popen({words})")


def row(tab, port):
    return tab.panel.locator(".jp-gpu-Port", has=tab.page.get_by_text(str(port), exact=True))


def click(browser, tab, port):
    with browser.expect_page() as opened:
        row(tab, port).click()
    return opened.value


def fetch(rig, address):
    """The page's text, or None while nothing answers."""
    try:
        return rig.get(address).text
    except requests.ConnectionError:
        return None


@pytest.mark.long
@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("module", "typed_host"), [("jupyterlab", "localhost"), ("jupyterlab-oldest", "127.0.0.1")]
)
def test_a_click_opens_a_port_whose_page_gets_nothing_of_jupyters(
    rig, app, browser, module, typed_host
):
    rig.occupy("laptop", 8050)
    client = rig.connect(*GRETE, "--module", module)
    jupyter, session = rig.jupyter(client), client.event("ready")["session"]
    typed = rig.jupyter_at(jupyter.url.replace("127.0.0.1", typed_host))
    tab = Tab(browser, typed).show()
    jupyter.notebook("demo.ipynb")
    start_app(jupyter, "127.0.0.1", 8050)
    start_app(jupyter, "0.0.0.0", 8060)
    start_app(jupyter, jupyter.evaluate("socket.gethostbyname('besso')"), 8070)

    expect(tab.panel.locator(".jp-gpu-Port")).to_have_text(
        [
            "8050app.pydemo.ipynb",
            "8060app.pydemo.ipynbOpen to other users of the cluster",
            re.compile(r"8070app\.py.*Listens only on 10\.78\..*Open to other users"),
        ]
    )
    expect(tab.panel.locator("button.jp-gpu-Port")).to_have_count(2)
    page = click(browser, tab, 8050)

    expect(page.get_by_role("heading")).to_have_text("my app")
    assert (page.url, page.evaluate("window.opener")) == ("http://localhost:8051/", None)
    expect(row(tab, 8050)).to_contain_text("http://localhost:8051/")
    assert f"gpunb-{session}" in [each["name"] for each in browser.cookies(jupyter.base)]
    for host in ("localhost", "127.0.0.1"):  # under the path that Jupyter's cookies have
        page.evaluate("url => { location = url }", f"http://{host}:8051/{session}/{host}")
        page.wait_for_url(f"http://localhost:8051/{session}/{host}")
        assert page.evaluate("document.cookie") == ""
        base = jupyter.base.replace("127.0.0.1", host)
        assert page.evaluate(CALL_JUPYTER, base) == ["refused", "refused"]
    assert len(jupyter.request("GET", "api/kernels").json()) == 1
    seen = (rig.home() / "requests.log").read_text()
    assert f"/{session}/127.0.0.1" in seen
    assert not re.search(f"(?i)cookie|{jupyter.token}", seen)

    jupyter.run("app8050.kill()")
    expect(row(tab, 8050)).to_have_count(0)
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Port 8050 does not answer")
    start_app(jupyter, "127.0.0.1", 8050)
    expect(page.get_by_role("heading")).to_have_text("my app")


@pytest.mark.thorough
def test_a_blocked_tab_leaves_a_link(rig, app, browser):
    jupyter = rig.jupyter(rig.connect("solo"))
    browser.add_init_script("window.open = () => null")
    tab = Tab(browser, jupyter).show()
    start_app(jupyter, "127.0.0.1", 8050)

    row(tab, 8050).click()

    with browser.expect_page() as opened:
        tab.dialog.get_by_role("link", name="http://localhost:8050/").click()
    expect(opened.value.get_by_role("heading")).to_have_text("my app")


@pytest.mark.thorough
def test_with_an_older_client_a_click_gives_the_command(rig, app, browser, released):
    client = rig.connect("solo")
    ready = client.event("ready")
    client.signal(signal.SIGTERM)
    client.finish()
    older = released("attach", "solo", "--ssh=paramiko", "--json", "--no-browser")
    jupyter = rig.jupyter(older)
    tab = Tab(browser, jupyter).show()
    start_app(jupyter, "127.0.0.1", 8050)

    row(tab, 8050).click()

    expect(tab.dialog.locator("code")).to_have_text(
        f"gpunb attach solo {ready['session']} --forward 8050"
    )
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough
@pytest.mark.parametrize(
    "site",
    [
        ("login", "--partition", "whole", "-G", "0"),
        ("zrek", "--host", "login", "-m", "jupyterlab"),
        ("solo",),
    ],
    ids=["no-cgroups", "qrsh", "plain"],
)
def test_a_terminals_and_a_shells_ports_are_listed_and_nobody_elses(rig, app, site):
    client = rig.connect(*site)
    jupyter, ready = rig.jupyter(client), client.event("ready")
    for user, port in (("alice", 9001), ("bob", 9002)):
        server = f"python3 -m http.server {port} --bind 127.0.0.1"
        rig.on(ready["node"], f"setsid -f {server} &>/dev/null", user)
        rig.undo.callback(rig.kill, f"http.server {port}")
        wait_for(lambda port=port: rig.on(ready["node"], f"ss -Hltn sport = {port}"), server)
    jupyter.kernel()
    name = jupyter.request("POST", "api/terminals").json()["name"]
    terminal = jupyter.websocket(f"terminals/websocket/{name}")
    rig.undo.callback(terminal.close)
    terminal.send('["stdin", "python3 app.py 127.0.0.1 8001\\r"]')
    detached = "setsid -f python3 app.py 127.0.0.1 8002 >/dev/null 2>&1 </dev/null"
    assert rig.gpunb("shell", ready["session"], "--", "sh", "-c", detached).status == 0

    ports = await_ports(jupyter, 8001, 8002)

    assert {(each["program"], each["notebook"]) for each in ports.values()} == {("app.py", None)}


@pytest.mark.thorough
def test_a_steps_and_an_ssh_logins_ports_are_listed_and_not_another_jobs(rig, app):
    first, second = (rig.connect(*GRETE, "-G", "A100", "--name", name) for name in ("one", "two"))
    jupyter, other = rig.jupyter(first), rig.jupyter(second)
    start_app(other, "127.0.0.1", 9001)
    await_ports(other, 9001)
    rig.write("dev", "stanza", rig.gpunb("ssh-config").stdout)
    detached = "setsid -f python3 app.py 127.0.0.1 8002 >/dev/null 2>&1 </dev/null"
    rig.control("laptop", "ssh", "-F", "/home/dev/stanza", "one.gpunb", detached)
    await_ports(jupyter, 8002)

    step = "srun --overlap python3 app.py 127.0.0.1 8001"
    jupyter.run(f"import subprocess; subprocess.Popen({step.split()})")

    wait_for(lambda: {8001, 8002} <= set(ports_of(jupyter)), lambda: ports_of(jupyter))
    assert 9001 not in ports_of(jupyter)


def test_forward_reaches_a_batch_job_once_and_is_remembered(rig, app):
    rig.occupy("laptop", 8050)
    work = ("python3", "app.py", "127.0.0.1", "8050")
    assert rig.gpunb("submit", "solo", "--name", "exp", "--", *work).status == 0

    for words in (("exp", 8050), ("solo", "exp", 8050), (8050,), ("exp", "8051:8050")):
        done = rig.gpunb("forward", *words)
        assert (done.status, done.stdout) == (0, "http://localhost:8051/\n"), str(done)
    wait_for(lambda: fetch(rig, "http://localhost:8051/") == "<h1>my app</h1>", "the page")
    assert fetch(rig, "http://127.0.0.1:8051/") == "<h1>my app</h1>"

    assert rig.gpunb("detach", "exp").status == 0
    assert fetch(rig, "http://localhost:8051/") is None
    assert rig.gpunb("forward", "exp", "18050:8050").stdout == "http://localhost:18050/\n"
    assert fetch(rig, "http://localhost:8051/") == "<h1>my app</h1>"
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_attach_brings_back_a_forward_that_was_added_to_a_terminals_session(rig):
    client = rig.connect("solo", "--name", "exp")
    assert client.event("ready")["forwards"] == []
    assert rig.gpunb("forward", "exp", "16006:6006").stdout == "http://localhost:16006/\n"
    client.signal(signal.SIGTERM)
    client.finish()

    again = rig.start("attach", "exp", "--json", "--no-browser")

    assert again.event("ready")["forwards"] == [{"port": 6006, "local_port": 16006}]
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_tensorboard_shows_in_its_notebook_past_a_taken_port_and_after_a_reload(
    rig, browser, tensorboard
):
    rig.occupy("laptop", 6006)
    client = rig.connect("solo", "--venv", tensorboard, "--name", "exp")
    write = (
        "from tensorboard.summary import Writer\n"
        "writer = Writer('runs/first'); writer.add_scalar('my_loss', 1.0, 0); writer.close()"
    )
    magic = "%load_ext tensorboard\n%tensorboard --logdir runs"
    notebook = Notebook(rig.jupyter(client), rig.home(), "a.ipynb", write, magic)
    tab = notebook.open(browser)
    frame = tab.page.locator(".jp-OutputArea iframe")

    def assert_is_shown(port):
        expect(frame).to_have_attribute("src", f"http://localhost:{port}/")
        expect(frame.content_frame.get_by_text("my_loss").first).to_be_attached()

    notebook.run_all()
    assert_is_shown(6007)
    expect(row(tab.show(), 6006)).to_contain_text("tensorboarda.ipynb")
    tab.wait_until_idle()
    tab.menu("File", "Save Notebook")
    rig.wait_for_file(rig.home() / "a.ipynb", lambda text: "const port = 6006" in text)
    tab.page.reload()
    assert_is_shown(6007)

    client.signal(signal.SIGTERM)
    client.finish()
    rig.occupy("laptop", 6007)
    rig.start("attach", "exp", "--json", "--no-browser").event("ready")
    assert_is_shown(6008)
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
@pytest.mark.parametrize("address", ["/proxy/%PORT%/", "http://127.0.0.1:16006/"])
def test_the_users_own_address_for_tensorboard_stands(rig, browser, tensorboard, address):
    own = f"export TENSORBOARD_PROXY_URL={address}"
    jupyter = rig.jupyter(rig.connect("solo", "--venv", tensorboard, "--pre", own))
    show = "import tensorboard.notebook as board; board.display({})".format
    stock = f"import os; del os.environ['TENSORBOARD_PROXY_URL']; {show(6100)}"
    notebook = Notebook(jupyter, rig.home(), "a.ipynb", show(6006), stock)
    frames = notebook.open(browser).page.locator(".jp-OutputArea iframe")

    notebook.run_all()

    expect(frames.nth(1)).to_have_attribute("src", "http://localhost:6100/")
    assert frames.first.get_attribute("src").endswith(address.replace("%PORT%", "6006"))


@pytest.mark.thorough
def test_a_page_gives_the_command_when_the_background_process_needs_a_code(rig, browser):
    codes, terminal = Codes(rig, "login", False), rig.terminal()
    terminal.sendline("gpunb connect login --background --no-browser")
    codes.log_in(terminal)
    tab = Tab(browser, rig.jupyter_at(terminal.url())).show()
    assert terminal.exit_status() == 0

    assert rig.kill_ssh()

    expect(tab.banner).to_contain_text("gpunb needs you to log in again")
    command = tab.banner.locator("code").text_content()
    assert re.fullmatch(r"gpunb open \S+", command)
    terminal.sendline(f"{command} --no-browser")
    codes.log_in(terminal)
    expect(tab.banner).to_have_count(0)
    terminal.sendline(command.replace("open", "stop"))
    terminal.expect("Stopped")
