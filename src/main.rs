fn main() -> std::process::ExitCode {
    pollyanna::cli::main()
}
