fn main() -> std::process::ExitCode {
    cufold::main()
}
