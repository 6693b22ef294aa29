# Shared memory that is out of plain sight. Each hog is bounded by itself. Root has a cgroup, so it is a plain user's
# run that tests the sampling.

load ../support/harness

write_hog() {
  cat >hog.py <<'PY'
import ctypes, mmap, os, sys, threading, time
libc = ctypes.CDLL(None); libc.mmap.restype = libc.shmat.restype = ctypes.c_void_p
MIB = 1 << 20; count = int(sys.argv[1])
def steps():
    for step in range(count): yield step * MIB; time.sleep(0.002)
def memfd():
    file = os.memfd_create("held")
    for _ in steps(): os.write(file, bytes(MIB))
    linger()
def map_and_close(file, size):
    libc.mmap(None, ctypes.c_size_t(size), mmap.PROT_READ, mmap.MAP_SHARED, file, ctypes.c_long(0)); os.close(file)
def linger(): time.sleep(5 if count > 64 else 0.3); os._exit(0)
def undumpable(): libc.prctl(4, 0, 0, 0, 0); memfd()
def own_table(): threading.Thread(target=lambda: (libc.unshare(0x400), memfd())).start(); time.sleep(30)
def undumpable_own_table(): libc.prctl(4, 0, 0, 0, 0); own_table()
def dropped():
    shared = mmap.mmap(-1, 1 << 30)
    for at in steps(): shared[at:at + MIB] = bytes(MIB); shared.madvise(mmap.MADV_DONTNEED)
def filled_by_children():
    shared = mmap.mmap(-1, 1 << 30)
    for at in steps():
        if os.fork() == 0: shared[at:at + MIB] = bytes(MIB); os._exit(0)
        os.wait()
def only_mapped():
    for _ in steps(): file = os.memfd_create("held"); os.write(file, bytes(MIB)); map_and_close(file, MIB)
def one_page_mapped():
    for _ in range(0, count, 30):
        file = os.memfd_create("held")
        for _ in range(min(count, 30)): os.write(file, bytes(MIB))
        time.sleep(0.3); map_and_close(file, 4096)
def system_v():
    for _ in steps():
        address = libc.shmat(libc.shmget(0, MIB, 0o600), None, 0)
        ctypes.memset(address, 1, MIB); libc.shmdt(ctypes.c_void_p(address))
mappings = []; plain_mmap = mmap.mmap
mmap.mmap = lambda *arguments: mappings.append(plain_mmap(*arguments)) or mappings[-1]
globals()[sys.argv[2]](); linger()
PY
}

# hold MIB WAY OPTION...: how a run under 64m ends that holds so much. A large hog waits to be killed.
hold() {
  sandbox --cpu unlimited --memory 64m "${@:3}" -- python3 hog.py "$1" "$2" 2>/dev/null
  result '.outcome, .exit_code'
}

@test "a memfd counts wherever it is held" {
  write_hog
  for way in undumpable own_table undumpable_own_table only_mapped one_page_mapped; do
    echo "$way $(hold 8 $way) $(hold 300 $way)"
  done
  echo "landlock $(hold 8 undumpable --backend landlock) $(hold 300 undumpable --backend landlock)"

  expect_output <<'END'
undumpable exited 0 out_of_memory 137
own_table exited 0 out_of_memory 137
undumpable_own_table exited 0 out_of_memory 137
only_mapped exited 0 out_of_memory 137
one_page_mapped exited 0 out_of_memory 137
landlock exited 0 out_of_memory 137
END
}

@test "shared memory counts although no page table shows it, and a reservation does not" {
  write_hog
  for way in dropped filled_by_children system_v; do echo "$way $(hold 8 $way) $(hold 300 $way)"; done

  expect_output <<'END'
dropped exited 0 out_of_memory 137
filled_by_children exited 0 out_of_memory 137
system_v exited 0 out_of_memory 137
END
}

@test "a run is not charged for its freed memfds, nor for another run's shared memory" {
  write_hog
  sandbox --cpu unlimited --memory 64m -- python3 -c '
import os, time
for _ in range(10):
    with open(os.memfd_create("brief"), "wb") as file: file.writelines([bytes(1 << 20)] * 30); time.sleep(0.06)'
  result '.outcome, .exit_code'
  sandbox -r low --memory 64m -- python3 -c '
import ctypes, mmap, os, time
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
reserved = mmap.mmap(-1, 1 << 30); file = os.memfd_create("sparse"); os.ftruncate(file, 1 << 30)
open("started", "w")
while not os.path.exists("done"): time.sleep(0.05)' &
  await ls started
  agtsbx --cpu unlimited --memory 256m -- python3 -c '
import os, time
file = open(os.memfd_create("other"), "wb"); file.writelines([bytes(1 << 20)] * 150); time.sleep(0.3)'
  touch 'done'
  wait
  result '.outcome, .exit_code'

  expect_output <<'END'
exited 0
exited 0
END
}
