//! The tutorial's `main`: the service without the stand-in bank and the tour. A test compiles it.

mod order;
mod refund;
mod service;
mod takings;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = checkrein::Home::at("refunds-home")?;
    let listener = std::net::TcpListener::bind("127.0.0.1:8080")?;
    // Signals are your business: the runtime listens for none.
    let end = actix_web::rt::signal::ctrl_c();
    actix::System::new().block_on(service::serve(&home, "http://127.0.0.1:9000", listener, end))
}
