#include "closure/commands/commands.h"

int main(int argc, char** argv) {
    return apps::run_app(
        "ebbtide-closure",
        "Sub-grid closures for Burgers' equation, trained with derivatives that Ebbtide generates.\n"
        "With no arguments: a small comparison, written to closure.nc and closure.png.",
        {closure::train_command(), closure::evaluate_command(), closure::compare_command()}, argc, argv,
        {"compare", "--seeds=1", "--cases=64", "--test-cases=16", "--offline-updates=10000",
         "--online-updates=500", "--output=closure"});
}
