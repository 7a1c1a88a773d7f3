import json
import socket

import httpx

from termdrive.testing.waiting import dialog_of


def test_every_route_refuses_no_token_a_foreign_origin_and_a_foreign_host(http):
    paths = http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]] + [
        ("get", "/openapi.json")
    ]
    assert len(routes) > 25
    for method, path in routes:
        url = http.base_url.join(path.format(name="api", id="m", agent="claude"))
        assert httpx.request(method, url, trust_env=False).status_code == 401
        assert (
            http.request(method, url, headers={"authorization": "Bearer é".encode()}).status_code
            == 401
        )
        for header, value in (
            ("origin", "http://evil.test"),
            ("origin", "null"),
            ("host", "evil.test"),
        ):
            assert http.request(method, url, headers={header: value}).status_code == 403


def test_the_pages_socket_has_the_same_guard(http):
    def status_of(token, **changes):
        headers = {
            "connection": "upgrade",
            "upgrade": "websocket",
            "sec-websocket-version": "13",
            "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
            "sec-websocket-protocol": f"termdrive, {token}",
        }
        with http.stream("GET", "/page/changes", headers=headers | changes) as response:
            return response.status_code

    assert status_of(http.token) == 101
    assert status_of("wrong") == 403
    assert status_of(http.token, origin="http://evil.test") == 403
    assert status_of(http.token, host="evil.test") == 403


def test_an_oversized_body_is_refused_before_it_is_sent(http):
    with socket.create_connection(("127.0.0.1", http.base_url.port)) as raw:
        head = f"authorization: {http.headers['authorization']}\r\ncontent-length: 999999999"
        raw.sendall(f"POST /run HTTP/1.1\r\nhost: 127.0.0.1\r\n{head}\r\n\r\n".encode())
        assert b" 413 " in raw.recv(100)
    assert http.post("/run", content=iter([b"{}"])).status_code == 411


def test_a_session_is_started_messaged_answered_and_removed(http, model):
    launch = {"agent": "claude", "name": "api", "host": "pty", "mode": "default"}
    assert http.post("/sessions", json=launch).json()["state"] == "idle"
    assert [status["name"] for status in http.get("/sessions").json()] == ["api"]

    def send(text, **more):
        return http.post("/sessions/api/messages", json={"text": text, "wait": True, **more})

    assert send("[[say hello]]", id="a/b").json()["reply"] == "hello"
    assert http.get("/sessions/api/messages/a/b").json()["outcome"] == "completed"
    asked = send("[[bash touch ran]]")
    assert (asked.status_code, asked.json()["dialog"]["tool"]) == (423, "Bash")
    assert http.post("/sessions/api/answer", json={"options": ["once"], "dialog": "any"}).is_success
    assert http.post("/sessions/api/wait").json()["state"] == "idle"
    assert http.get("/sessions/api/transcript?limit=1").json()[0]["text"] == "Finished."
    assert http.post("/wait", json={"names": ["api"]}).json()["usage"]["output_tokens"] == 90
    assert http.get("/sessions/api/reply?id=a/b").json()["reply"] == "hello"
    assert '"name": "api"' in http.get("/events?follow=false").text
    assert "is empty" in send(" ").json()["error"]
    assert (send("x", when="later").status_code, send("x", typo=1).status_code) == (400, 400)
    assert http.get("/sessions/nosuch").status_code == 404
    assert http.delete("/sessions/api").status_code == 409
    assert http.delete("/sessions/api?force=true").is_success


def test_events_resume_from_the_last_id_and_an_idle_reader_stalls_nothing(http, claude):
    with http.stream("GET", "/sessions/api/events"):
        for _ in range(3):
            claude.ask("[[lines 3000]]", timeout=30)
    last = claude.status().last_event
    with http.stream("GET", "/sessions/api/events", headers={"last-event-id": str(last)}) as stream:
        claude.send("[[bash touch ran]]")
        dialog_of(claude)
        claude.stop()
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert [event["seq"] for event in events] == list(range(last + 1, last + 1 + len(events)))
    assert "dialog" in [event["type"] for event in events]
