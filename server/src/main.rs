fn main() -> std::process::ExitCode {
    crashyard::cli::main()
}
