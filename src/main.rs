/// Reading situations and rewriting terms are mostly small allocations, which this makes several times faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pollyanna::main()
}
