// Docker or Podman, through its command.

#include "backend/docker/command.h"
#include "backend/engines.h"
#include "backend/guest/engine_proxy.h"
#include "base/paths.h"
#include "os/log.h"
#include "os/program.h"
#include "plan/docker_probe.h"
#include "sandbox/host/stale_folders.h"
#include "seccomp/docker_export.h"

#include <sys/file.h>
#include <thread>

namespace agtsbx {
namespace {

class DockerEngine : public Engine {
public:
    DockerEngine(const Plan& plan, const std::string& run_id)
        : plan_(plan), surroundings_(plan), folder_(plan.places.run_folder), name_(folder_name_for(run_id)) {
        surroundings_.limits.memory_bytes = surroundings_.limits.cpu_thousandths =
            surroundings_.limits.processes = {};
        variables_ = engine_variables(current_environment());

        const Layout layout(plan);
        arguments_ = docker_command(plan, layout, folder_, name_);
        sweep_stale_folders(parent_of(folder_), [](const std::string& path) { remove_tree(AT_FDCWD, path); });
        lock_ = make_locked_folder(folder_, 0700);
        check(lock_.get(), "make the run's folder {}", folder_);
        layout.write_files(folder_);
        create_file(lock_.get(), "seccomp.json", to_line(envelope_profile(!plan.custom_filter.file.empty())),
                    0600);
    }

    DockerEngine(const DockerEngine&) = delete;
    DockerEngine& operator=(const DockerEngine&) = delete;

    ~DockerEngine() override {
        try {
            remove_container();
        } catch (const Error& error) {
            Log().error(fmt::format("the container {} may be left: {}", name_, error.what()));
        }
        remove_tree(AT_FDCWD, folder_);
    }

    [[nodiscard]] const Plan& surroundings() const override { return surroundings_; }

    [[nodiscard]] rusage run(const Channel& channel, int reports) const override {
        const Fd errors(check(open(errors_file().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                              "make {}", errors_file()));
        check(flock(errors.get(), LOCK_EX), "lock {}", errors_file());
        const std::optional<rusage> usage =
            run_engine_proxy(plan_, {arguments_, variables_, errors.get(), true}, channel, reports);
        if (usage) {
            unlink(errors_file().c_str());
        }
        return usage.value_or(rusage());
    }

private:
    /// It is there from the client's start until its orderly end, and locked for as long as the client lives.
    [[nodiscard]] std::string errors_file() const { return folder_ + "/errors"; }

    /// With init gone the guest ends, and the client removes the container. This is for when it does not.
    void remove_container() const {
        const Fd errors(open(errors_file().c_str(), O_RDONLY | O_CLOEXEC));
        if (!errors) {
            return;
        }
        const Instant deadline = Clock::now() + std::chrono::seconds(2);
        while (flock(errors.get(), LOCK_EX | LOCK_NB) != 0 && Clock::now() < deadline) {
            std::this_thread::sleep_for(Milliseconds(5));
        }
        HostProgram removal({plan_.engine.program, "rm", "--force", "--volumes", name_},
                            {.set_variables = variables_});
        if (!removal.wait(Clock::now() + std::chrono::seconds(30))) {
            throw Error(Reason::host_error, "the engine does not answer");
        }
    }

    const Plan& plan_;
    Plan surroundings_;
    std::string folder_;
    std::string name_;
    Strings arguments_;
    Strings variables_;
    Fd lock_;
};

} // namespace

std::unique_ptr<Engine> make_docker_engine(const Plan& plan, const std::string& run_id) {
    return std::make_unique<DockerEngine>(plan, run_id);
}

} // namespace agtsbx
