#!/usr/bin/env bash
# The steps of .github/workflows/release.yml: `release.sh check`, `push-image`, `join-images`, `tag` or `announce`.
# Each can be run again after a failure.
set -euo pipefail

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' pyproject.toml)
tag=v$version
major=${tag%%.*}
image=ghcr.io/${GITHUB_REPOSITORY,,}
build=$image:$(git rev-parse HEAD)

refuse() {
  echo "::error::$1"
  exit 1
}

is_tagged() {
  git rev-parse --quiet --verify "refs/tags/$tag" >/dev/null
}

log_in() {
  docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
}

check() {
  [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || refuse "The version in pyproject.toml should look like 1.2.3."
  [ "$GITHUB_REF" = "refs/heads/$BRANCH" ] || refuse "Start the release from $BRANCH."
  grep -qxF "## $version" CHANGELOG.md || refuse "CHANGELOG.md has no entry for $version."
  grep -qxF "  image: Dockerfile" action.yml || refuse "action.yml does not build from the Dockerfile."
  if is_tagged && [ "$(git rev-parse --quiet --verify "$tag^")" != "$(git rev-parse HEAD)" ]; then
    refuse "$tag is already released from another commit. Raise the version in pyproject.toml."
  fi
  newest=$({ git tag --list "$major.*" && echo "$tag"; } | grep -xE 'v[0-9.]+' | sort --version-sort | tail -n 1)
  [ "$newest" = "$tag" ] || refuse "$newest is newer, and $major must not move back."
}

push_image() {
  log_in
  docker tag action "$build-$ARCH"
  docker push "$build-$ARCH"
}

# The runner pulls an action's image without logging in, so the digest is read in the same way.
join_images() {
  log_in
  docker buildx imagetools create --tag "$build" "$build-amd64" "$build-arm64"
  docker logout ghcr.io
  quoted=$(docker buildx imagetools inspect "$build" --format '{{json .Manifest.Digest}}') ||
    refuse "Nobody could pull $image. Make the package public, then run the failed jobs again."
  echo "digest=${quoted//\"/}" >>"$GITHUB_OUTPUT"
}

# The released commit is on no branch. It differs from its parent in one line of action.yml.
tag() {
  check
  if is_tagged; then return; fi
  [[ $DIGEST =~ ^sha256:[0-9a-f]{64}$ ]] || refuse "The image has no digest."
  git switch --quiet --detach
  sed -i "s|^  image: Dockerfile\$|  image: docker://$image@$DIGEST|" action.yml
  git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
    commit --quiet --message "Release $tag" action.yml
  gh auth setup-git
  git push --atomic origin "HEAD:refs/tags/$tag" "+HEAD:refs/tags/$major" ||
    refuse "Neither $tag nor $major was changed. If the token was refused, set RELEASE_TOKEN as CONTRIBUTING.md says."
}

announce() {
  check
  released=$(git show "$tag:action.yml" | sed -n 's|^  image: docker://||p')
  log_in
  docker buildx imagetools create --tag "$image:$tag" --tag "$image:$major" "$released"
  notes=$(awk -v heading="## $version" '/^## / { inside = ($0 == heading); next } inside' CHANGELOG.md)
  gh release view "$tag" >/dev/null || gh release create "$tag" --verify-tag --title "$tag" --notes "$notes"
}

case ${1-} in
  check) check ;;
  push-image) push_image ;;
  join-images) join_images ;;
  tag) tag ;;
  announce) announce ;;
  *) refuse "Give one of check, push-image, join-images, tag and announce." ;;
esac
