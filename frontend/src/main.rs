fn main() {
    #[cfg(target_arch = "wasm32")]
    crashyard_frontend::app::start();
}
