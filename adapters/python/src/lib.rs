//! `polite_fetch._native`: the crates of this repository as Python classes. It holds no policy.

mod arguments;
mod asynchronous;
mod fetcher;
mod permit;
mod process;
mod redis;
mod result;
mod retry;
mod robots;
mod settings;
mod sharing;
mod throttle;
mod transport;
mod waiting;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<asynchronous::AsyncCore>()?;
    module.add_class::<asynchronous::Task>()?;
    module.add_function(wrap_pyfunction!(asynchronous::wait_for_tokens, module)?)?;
    module.add_class::<fetcher::BlockingCore>()?;
    module.add_class::<fetcher::Call>()?;
    module.add_class::<result::FetchResult>()?;
    module.add_class::<retry::RetryPolicy>()?;
    module.add_class::<robots::Robots>()?;
    module.add_class::<settings::Settings>()?;
    module.add_class::<throttle::Throttle>()?;
    module.add_class::<transport::TransportResponse>()?;
    module.add_class::<permit::Hosts>()?;
    module.add_class::<permit::Step>()?;
    module.add_class::<permit::Steps>()?;
    Ok(())
}
