"""One pull request's comments."""

from tests.fakes.server import Response

REPOSITORY, NUMBER, HEAD = "example/shop", 12, "1a" * 20


class GitHub:
    def __init__(self, server):
        self.api = f"{server.url}/github"
        self.comments = []
        self.head = HEAD
        self.login = "github-actions[bot]"  # whose the token is
        repository = f"/github/repos/{REPOSITORY}"
        server.on("/github/user", self._user)
        server.on("/github/graphql", lambda _: {"data": {"viewer": {"login": self.login}}})
        server.on(f"{repository}/issues/{NUMBER}/comments", self._comments)
        server.on(rf"{repository}/issues/comments/(\d+)", self._edit)
        server.on(f"{repository}/pulls/{NUMBER}", lambda _: self._pull())
        server.on(rf"{repository}/(?:commits/\w+/)?pulls", lambda _: [self._pull()])

    def add(self, body, login="github-actions[bot]"):
        number = len(self.comments)
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        self.comments.append(
            {"id": number, "body": body, "user": user, "url": f"{self.api}/repos/{REPOSITORY}/issues/comments/{number}"}
        )
        return self.comments[-1]

    @property
    def posted(self):
        return [comment["body"] for comment in self.comments if comment["user"]["type"] == "Bot"]

    def _user(self, call):
        if self.login.endswith("[bot]"):
            return Response({"message": "Resource not accessible by integration"}, 403)
        return {"login": self.login}

    def _pull(self):
        return {
            "number": NUMBER,
            "state": "open",
            "head": {"sha": self.head},
            "url": f"{self.api}/repos/{REPOSITORY}/pulls/{NUMBER}",
        }

    def _comments(self, call):
        if call.method == "POST":
            too_long = len(call.body["body"]) > 65_536
            return (
                Response({"message": "Body is too long"}, 422)
                if too_long
                else Response(self.add(call.body["body"], self.login), 201)
            )
        size, page = int(call.query.get("per_page", 30)), int(call.query.get("page", 1))
        following = f'<{self.api}{call.path.removeprefix("/github")}?per_page={size}&page={page + 1}>; rel="next"'
        return Response(
            self.comments[size * (page - 1) : size * page],
            headers={"Link": following} if size * page < len(self.comments) else {},
        )

    def _edit(self, call, number):
        self.comments[int(number)]["body"] = call.body["body"]
        return self.comments[int(number)]
