#include "flow/commands/commands.h"

int main(int argc, char** argv) {
    return apps::run_app("ebbtide-flow",
                         "Diffusion and glacier flow, with derivatives that Ebbtide generates.",
                         {flow::diffuse_command(), flow::channel_command(), flow::sensitivity_command(),
                          flow::invert_command()},
                         argc, argv);
}
