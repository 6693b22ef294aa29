# Profiles, and agtsbx profile.

load ../support/harness

@test "a profile can bound the options" {
  bounded=$(profile 'environment: {restricted_env: [HOME]}' 'filesystem: {allowed_mounts: [data]}' 'languages: {node: {enabled: no}}')
  mkdir "$T/data" "$T/other"
  touch a.js
  export AGTSBX_PROFILE=$bounded
  attempt agtsbx -e A=1 --ro "$T/data" -- true
  refused restricted_env -e 'HO*' -- true
  refused allowed_mounts --ro "$T/other" -- true
  refused node.enabled --code a.js

  expect_output <<'END'
yes
refused
refused
refused
END
}

@test "profile list, show and check" {
  mkdir -p ~/.config/agtsbx/profiles
  printf 'extends: low\nlanguages: {go: {image: golang}}\n' >~/.config/agtsbx/profiles/team.yml
  echo 'oops: 1' >~/.config/agtsbx/profiles/broken.yaml
  agtsbx profile list --json | jq -r '.[] | .name + ":" + (.risk_level // "error")' | xargs
  agtsbx profile show build --json | jq .limits.max_processes
  agtsbx profile show high | grep -c 'noexec'
  agtsbx profile check team | grep -c 'languages.go.image (team.yml:2): only --backend docker'
  refused 'broken.yaml:1' profile check broken
  refused usage profile show

  expect_output <<'END'
low:low medium:medium high:high build:low broken:error team:low
512
1
1
refused
refused
END
}
