//! The crashyard binary. Its layers point one way: [`cli`] → [`http`] → [`services`] → [`store`].

mod channels;
mod cli;
mod clock;
mod collector;
mod demo;
mod error;
mod git;
mod http;
mod ids;
mod outbound;
mod pack;
mod room;
mod services;
mod store;
mod tls;
mod trackers;
mod wiring;

/// Reading a log makes thousands of small allocations, and the system's allocator took a sixth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
