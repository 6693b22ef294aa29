#pragma once

#include "os/packet_socket.h"
#include "os/processes.h"
#include "sandbox/init/process_tree.h"
#include "sandbox/init/program_search.h"
#include "sandbox/init/spawn.h"
#include "sandbox/protocol/monitor_packets.h"
#include "sandbox/protocol/recorder.h"

#include <set>

namespace agtsbx {

/// What init, or an engine's guest, keeps for the monitors that it starts.
struct MonitorInputs {
    Fd processes; ///< The sandbox's /proc.
    Fd terminals; ///< Its /dev/pts.
    Fd init_oom_score;
    bool has_cpu_cgroup = false;
    bool has_growth_filter = false;
};

/// Returns false if something is left.
bool remove_job_folder_named(const Plan& plan, const std::string& name);

/// The process that looks after one command of a live sandbox; see sandbox/protocol/monitor_packets.h. It is
/// closed to the commands as init is, so only the kernel's word on an exit status reaches the supervisor. The
/// virtual functions are for an engine's guest, which has to answer system calls by itself.
class Monitor : public Recorder {
public:
    Monitor(const Plan& plan, const MonitorInputs& inputs, Fd socket);

    /// Returns once no process of the command is left, or they are to be killed. Returns whether it has
    /// cleaned up.
    [[nodiscard]] bool run();

    void record(const Denial& denial) override;
    void record_exec(Strings argv) override;
    [[nodiscard]] std::string record_for_shim(const Denial& denial,
                                              std::optional<FileId> its_stream) override;

protected:
    [[nodiscard]] const Plan& plan() const { return plan_; }
    /// What a step has to inherit besides its standard streams; or -1.
    [[nodiscard]] int context_input() const { return context_input_.get(); }
    [[nodiscard]] virtual pid_t start(const FoundProgram& found, const StartOptions& options);
    /// Asked once the step's process has ended. Nothing if it ran its program.
    [[nodiscard]] virtual std::optional<Message> start_failure() { return start_failure_; }
    virtual void watch_calls(PollSet& /*round*/) {}
    /// Sees each status that wait4 gives first. Returns whether it says that job control has stopped the
    /// process.
    [[nodiscard]] virtual bool take_status(pid_t /*pid*/, int status) { return WIFSTOPPED(status); }
    /// Those of `all` that are the command's.
    [[nodiscard]] virtual std::set<pid_t> own_among(const std::vector<ProcessState>& all) const;

private:
    void take_over_streams(Packet& request);
    void load_own_filter();
    void enter_start_folder() const;
    void write_job_files();
    [[nodiscard]] bool remove_job_folder();
    void run_steps();
    void wait_once();
    void reap();
    void hear(Packet& packet);
    void obey(const Message& order);
    [[nodiscard]] bool collects_output_of(const std::set<pid_t>& processes) const;
    void interrupt(const Packet& packet) const;
    void signal_all(int signal) const;
    void read_reports();
    [[nodiscard]] std::vector<ProcessState> all_processes() const;
    [[nodiscard]] bool goes_on() const {
        return socket_.is_open() && Clock::now() < process_tree_.deadline();
    }

    const Plan& plan_;
    const MonitorInputs& inputs_;
    PacketSocket socket_;
    CommandPlan command_;
    ProcessTree process_tree_; ///< For its events and its clock.
    Fd listener_;              ///< Until the supervisor has it.
    Fd terminal_;
    Fd module_reports_;
    Fd context_input_;
    FileId standard_error_;
    std::optional<Message> start_failure_;
    std::set<pid_t> marked_;
    rusage usage_ = {};
    pid_t step_ = 0; ///< 0 once it has ended.
    int status_ = 0;
    bool has_job_folder_ = false;
    bool has_filter_ = false;
    bool has_children_ = false;
    bool is_frozen_ = false;
};

} // namespace agtsbx
