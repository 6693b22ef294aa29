"""One stopped process, through ptrace on x86-64."""

import ctypes
import functools
import struct
from dataclasses import dataclass

from . import kernel

PEEKDATA, POKEDATA, PEEKUSER, POKEUSER, CONT, SYSCALL = 2, 5, 3, 6, 7, 24
GETEVENTMSG, SEIZE, GET_SYSCALL_INFO = 0x4201, 0x4206, 0x420E
# Marks stops at calls; follows fork, vfork, clone and exec; kills the tracees if the tracer dies.
OPTIONS = 0x1F | 1 << 20
EVENT_FORK, EVENT_VFORK, EVENT_CLONE, EVENT_EXEC = 1, 2, 3, 4
# Offsets in user_regs_struct.
RAX, RDI, ORIG_RAX, RSP = 80, 112, 120, 152
AUDIT_ARCH_X86_64, SYS_PTRACE = 0xC000003E, 101
SECCOMP = ctypes.CDLL("libseccomp.so.2")
SECCOMP.seccomp_syscall_resolve_num_arch.restype = ctypes.c_char_p


@functools.cache
def name_of_call(number: int) -> str:
    name: bytes | None = SECCOMP.seccomp_syscall_resolve_num_arch(ctypes.c_uint32(AUDIT_ARCH_X86_64), number)
    return name.decode() if name else str(number)


@dataclass
class Call:
    name: str
    arguments: tuple[int, ...]


@dataclass
class Tracee:
    pid: int
    lineage: str  # "0" is the launcher, "0.2" its second child, and so on.
    children: int = 0
    is_borrowed: bool = False  # It borrows the launcher's memory for one task, while the launcher waits.
    execs: int = 0
    call: Call | None = None  # The one that it is in.

    def request(self, what: int, address: int = 0, data: object = 0) -> None:
        kernel.call("syscall", SYS_PTRACE, what, self.pid, address, data)

    def fetch(self, what: int, address: int = 0) -> int:
        word = ctypes.c_long()
        self.request(what, address, ctypes.byref(word))
        return word.value

    def entered_call(self) -> Call | None:
        """Nothing if it is leaving one."""
        info = ctypes.create_string_buffer(88)
        self.request(GET_SYSCALL_INFO, len(info), info)
        operation, number, *arguments = struct.unpack_from("B23xQ6Q", info)
        return Call(name_of_call(number), tuple(arguments)) if operation == 1 else None

    def text_at(self, address: int) -> str:
        text = b""
        try:
            while b"\0" not in text and len(text) < 256:
                text += struct.pack("q", self.fetch(PEEKDATA, address + len(text)))
        except OSError:
            pass  # A plain user cannot read a process that is not dumpable.
        return text.partition(b"\0")[0].decode(errors="replace")
