# agtsbx export.

load ../support/harness

@test "an export says what it does not hold, and refuses what it would have to drop" {
  agtsbx export oci -r high -- true 2>&1 >"$T/config.json" | grep -o "ring 3's ban"
  jq -c '[.process.user.uid, .process.capabilities.bounding, .linux.resources.cpu.quota, .process.args]' "$T/config.json"
  refused 'agtsbx at the launch' export oci --out results -- true
  refused 'needs the gateway' export oci --allow-net example.test -- true
  refused 'only addresses' export k8s --allow-net example.test -- true
  refused 'runs elsewhere' export k8s --ro /usr/bin/true -- true
  refused 'denied `az`' export oci -- az
  refused 'not one of' export docker -- true

  expect_output <<'END'
ring 3's ban
[65534,[],25000,["true"]]
refused
refused
refused
refused
refused
refused
END
}

@test "a Job's export says what isolates its pod from the start" {
  agtsbx export k8s -- true 2>&1 >"$T/job.yaml" | grep -c 'NetworkPolicy while the pod starts.*isolate-jobs.yaml'
  grep -c 'agtsbx/not-held.*isolate-jobs.yaml' "$T/job.yaml"

  expect_output <<'END'
1
1
END
}

@test "a range in a NetworkPolicy leaves out the metadata services, as it does at the gateway" {
  blocks() { agtsbx export k8s -q "$@" -- true | grep -oE '[0-9a-f.:]+/[0-9]+' | xargs; }
  blocks --allow-net 128.0.0.0/1
  blocks --allow-net 10.1.2.3/16 --allow-net 169.254.169.254
  blocks -r low | tr ' ' '\n' | grep -cxE '169.254.0.0/16|10.0.0.0/8|2002::/16'
  refused 'one by one' export k8s --allow-net 169.254.169.0/24 -- true

  expect_output <<'END'
128.0.0.0/1 169.254.0.0/16 168.63.129.16/32 192.0.0.192/32 224.0.0.0/3
10.1.0.0/16 169.254.169.254/32
3
refused
END
}

@test "the AppArmor profile that is shipped is the export of low risk" {
  agtsbx export apparmor -r low | cmp - "$CHECKOUT/apparmor/agt-sandbox-profile" && echo same
  agtsbx export seccomp --only id | jq -r .defaultAction
  agtsbx export apparmor --deny mine --allow-command az | grep -oE '}(mine|az|aws) x'

  expect_output <<'END'
same
SCMP_ACT_ERRNO
}aws x
}mine x
END
}

@test "without a supervisor, the shim writes a line of JSON" {
  agtsbx export oci -q -- true | jq -r .root.path >"$T/root"
  AGT_DENIED_LOG=$T/denied "$(<"$T/root")/.agtsbx/bin/az" $'é\n"\xff' "$(printf %9000s '')" more 2>"$T/errors"
  echo $?
  cmp "$T/denied" "$T/errors" && jq -ac '[.event, .binary, .argv[1], .argv[2][-5:], (now - (.timestamp | fromdate) | fabs < 60)]' "$T/denied"

  expect_output <<'END'
126
["command_denied","az","\u00e9\n\"\u00ff","[cut]",true]
END
}
