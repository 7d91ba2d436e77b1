"""A stand-in for the Hugging Face Hub on loopback, with the routes that its real clients use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

_REPO = r"(?P<repo>[^/]+/[^/]+?)"
_API = rf"/api/(?P<kind>dataset|model|space)s/{_REPO}"
_WEB = rf"/(?:(?P<kind>dataset|space)s/)?{_REPO}"
_LARGE = (".mp4", ".zip", ".parquet")


@dataclass
class Repo:
    files: dict = field(default_factory=dict)
    private: bool = False
    commits: list = field(default_factory=list)

    @property
    def sha(self):
        state = [(path, hashlib.sha256(data).hexdigest()) for path, data in sorted(self.files.items())]
        return hashlib.sha1(repr(state).encode()).hexdigest()


class Hub:
    """`repos` is keyed by (kind, id). `log` holds (method, path, bytes sent) for each request."""

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"hub": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.blobs, self.log, self.faults = {}, {}, [], []

    def add(self, repo_id, files, kind="dataset"):
        self.repos.setdefault((kind, repo_id), Repo()).files.update(files)

    def fail(self, method, pattern, *faults):
        """Answer the next matching requests in turn: a status, "corrupt", "cut", "EntryNotFound", None."""
        self.faults += [(method, pattern, fault) for fault in faults]

    def fetched(self):
        """The file named by each GET of a file."""
        gets = [path for method, path, _ in self.log if method == "GET" and "/resolve/" in path]
        return [path.split("/resolve/")[1].split("/", 1)[1] for path in gets]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        url = urlsplit(self.path)
        self.route, self.query = unquote(url.path), parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.fault = self.next_fault()
        if isinstance(self.fault, int):
            return self.send({"error": "injected"}, self.fault, {"Retry-After": "0"})
        if self.fault == "EntryNotFound":
            return self.send({"error": self.fault}, 404, {"X-Error-Code": self.fault})
        for pattern, handle in _ROUTES:
            if found := re.fullmatch(pattern, self.route):
                parts = found.groupdict()
                if "repo" in parts:
                    self.repo_id, self.kind = parts.pop("repo"), parts.pop("kind") or "model"
                    self.repo = self.hub.repos.get((self.kind, self.repo_id))
                    if self.repo is None:
                        return self.missing("RepoNotFound")
                return handle(self, **parts)
        return self.send({"error": "no such route"}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def next_fault(self):
        for item in list(self.hub.faults):
            if item[0] == self.command and re.search(item[1], self.route):
                self.hub.faults.remove(item)
                return item[2]
        return None

    def send(self, body, status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.hub.log.append((self.command, self.route, 0 if self.command == "HEAD" else len(data)))
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.fault == "corrupt":
            data = data[: len(data) // 2] + bytes(byte ^ 1 for byte in data[len(data) // 2 :])
        if self.fault == "cut":
            data, self.close_connection = data[: len(data) // 2], True
        if self.command != "HEAD":
            self.wfile.write(data)

    def missing(self, code):
        commit = {"X-Repo-Commit": self.repo.sha} if self.repo else {}
        self.send({"error": code}, 404, {"X-Error-Code": code, **commit})

    def web_url(self, kind, repo_id):
        return f"{self.hub.url}/{'' if kind == 'model' else kind + 's/'}{repo_id}"

    def commit_of(self, revision):
        """Any full hash is taken for the present state, so that scripts' pinned revisions resolve."""
        return self.repo.sha if revision == "main" else revision if len(revision) == 40 else None

    def resolve(self, revision, path):
        if not self.commit_of(revision):
            return self.missing("RevisionNotFound")
        if (data := self.repo.files.get(path)) is None:
            return self.missing("EntryNotFound")
        headers = {"X-Repo-Commit": self.commit_of(revision), "ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range") or ""):
            start, end = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
            headers["Content-Range"] = f"bytes {start}-{end}/{len(data)}"
            return self.send(data[start : end + 1], 206, headers)
        return self.send(data, 200, headers)

    def info(self, revision):
        siblings = [{"rfilename": path} for path in self.repo.files]
        sha = self.commit_of(revision or "main")
        self.send({"id": self.repo_id, "sha": sha, "private": self.repo.private, "siblings": siblings})

    def entry(self, path):
        data = self.repo.files[path]
        oid = hashlib.sha1(data).hexdigest()  # not Git's, since no client may rely on how it is made
        large = {"lfs": {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}}
        return {"type": "file", "path": path, "size": len(data), "oid": oid} | (
            large if path.endswith(_LARGE) else {}
        )

    def tree(self, folder):
        prefix = f"{folder}/" if folder else ""
        recursive = self.query.get("recursive", [""])[0].lower() in ("true", "1")
        entries = {}
        for path in sorted(path for path in self.repo.files if path.startswith(prefix)):
            parts = path.removeprefix(prefix).split("/")
            for depth in range(1, len(parts) + 1 if recursive else 2):
                name = prefix + "/".join(parts[:depth])
                directory = {"type": "directory", "path": name, "oid": "0" * 40}
                entries[name] = self.entry(path) if name == path else directory
        return self.missing("EntryNotFound") if folder and not entries else self.send(list(entries.values()))

    def create(self):
        asked = json.loads(self.body)
        key = (asked.get("type") or "model", f"{asked['organization']}/{asked['name']}")
        status = 409 if key in self.hub.repos else 200
        private = bool(asked.get("private")) or asked.get("visibility") == "private"
        self.hub.repos.setdefault(key, Repo(private=private))
        self.send({"url": self.web_url(*key)}, status)

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(_LARGE) else "regular" for path in paths}
        self.send({"files": [{"path": at, "uploadMode": modes[at], "shouldIgnore": False} for at in paths]})

    def lfs_batch(self):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            if item["oid"] not in self.hub.blobs:
                item["actions"] = {"upload": {"href": f"{self.hub.url}/blobs/{item['oid']}"}}
        self.send({"objects": objects})

    def store(self, oid):
        self.hub.blobs[oid] = self.body
        self.send({})

    def commit(self):
        lines = [(line["key"], line["value"]) for line in map(json.loads, self.body.splitlines())]
        if lines[0][1].get("parentCommit", self.repo.sha) != self.repo.sha:
            return self.send({"error": "the branch has moved"}, 412)
        if sum(key in ("file", "lfsFile") for key, _ in lines) > 100:  # stands for the Hub's time limit
            return self.send({"error": "too many files"}, 413)
        for key, value in lines:
            if key == "header":
                self.repo.commits.append(value["summary"])
            elif key == "deletedFile":
                del self.repo.files[value["path"]]
            else:
                large = key == "lfsFile"
                data = self.hub.blobs[value["oid"]] if large else base64.b64decode(value["content"])
                self.repo.files[value["path"]] = data
        url = f"{self.web_url(self.kind, self.repo_id)}/commit/{self.repo.sha}"
        return self.send({"commitOid": self.repo.sha, "commitUrl": url})


_ROUTES = [
    ("/api/repos/create", _Handler.create),
    ("/api/validate-yaml", lambda handler: handler.send({})),
    (r"/blobs/(?P<oid>\w+)", _Handler.store),
    (rf"{_API}(?:/revision/(?P<revision>[^/]+))?", _Handler.info),
    (rf"{_API}/tree/[^/]+(?:/(?P<folder>.*))?", _Handler.tree),
    (rf"{_API}/preupload/main", _Handler.preupload),
    (rf"{_API}/commit/main", _Handler.commit),
    (rf"{_WEB}\.git/info/lfs/objects/batch", _Handler.lfs_batch),
    (rf"{_WEB}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", _Handler.resolve),
]
