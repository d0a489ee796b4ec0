//! Python's values as ours. A wrong one is a `TypeError` or a `ValueError`.

use std::fmt::Display;
use std::time::Duration;

use polite_fetch::{Builder, Purpose, Purposes};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView, PyString};

pub(crate) fn invalid(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

pub(crate) fn wrong_type(name: &str, wanted: &str, value: &Bound<'_, PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{name} must be {wanted}, not {found}")),
        Err(error) => error,
    }
}

/// PyO3 reports a number that does not fit as an `OverflowError`, which is no `ValueError`.
fn in_range<T>(value: &Bound<'_, PyAny>, extracted: PyResult<T>) -> PyResult<T> {
    extracted.map_err(|error| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            invalid(format!("{value} is out of range"))
        } else {
            error
        }
    })
}

pub(crate) fn number(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    in_range(value, value.extract())
}

pub(crate) fn number_or_none(value: &Bound<'_, PyAny>) -> PyResult<Option<f64>> {
    in_range(value, value.extract())
}

pub(crate) fn count(value: &Bound<'_, PyAny>) -> PyResult<u32> {
    in_range(value, value.extract())
}

pub(crate) fn size(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    in_range(value, value.extract())
}

/// Any iterable will do, such as a set or a range.
pub(crate) fn statuses_in(value: &Bound<'_, PyAny>) -> PyResult<Option<Vec<u16>>> {
    if value.is_none() {
        return Ok(None);
    }
    let items = value.try_iter()?.map(|item| item.and_then(|it| in_range(&it, it.extract())));
    items.collect::<PyResult<_>>().map(Some)
}

pub(crate) fn seconds(name: &str, value: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(value)
        .map_err(|_| invalid(format!("{name} must be a number of seconds from 0 up, not {value}")))
}

pub(crate) fn callable(name: &str, value: Option<Bound<'_, PyAny>>) -> PyResult<Option<Py<PyAny>>> {
    match value {
        Some(value) if !value.is_callable() => Err(wrong_type(name, "callable", &value)),
        value => Ok(value.map(Bound::unbind)),
    }
}

/// Text becomes UTF-8.
pub(crate) fn text_or_bytes(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_string_lossy().into_owned().into_bytes())
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Ok(bytes.as_bytes().to_vec())
    } else if value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>() {
        Ok(PyByteArray::from(value)?.to_vec())
    } else {
        Err(wrong_type(name, "str or bytes", value))
    }
}

/// Takes one name, or any number of them.
pub(crate) fn purposes(given: Option<&Bound<'_, PyAny>>) -> PyResult<Purposes> {
    let Some(given) = given else { return Ok(Purposes::default()) };
    let refuse = |value: &Bound<'_, PyAny>| wrong_type("purpose", "str or several of them", value);
    let parse = |name: &Bound<'_, PyAny>| {
        let name = name.cast::<PyString>().map_err(|_| refuse(name))?;
        name.to_string_lossy().parse::<Purpose>().map_err(invalid)
    };
    if given.is_instance_of::<PyString>() || given.is_instance_of::<PyBytes>() {
        return parse(given).map(Purposes::from);
    }
    given.try_iter().map_err(|_| refuse(given))?.map(|name| parse(&name?)).collect()
}

/// Takes anything with `items()`, as the headers of every HTTP library have, or a list of pairs.
pub(crate) fn header_pairs(headers: Option<&Bound<'_, PyAny>>) -> PyResult<Vec<(String, String)>> {
    let Some(headers) = headers else { return Ok(Vec::new()) };
    let refuse = || PyTypeError::new_err("headers must map str to str");
    let pairs =
        if headers.hasattr("items")? { headers.call_method0("items")? } else { headers.clone() };
    let pairs = pairs.try_iter().map_err(|_| refuse())?;
    pairs.map(|pair| pair?.extract().map_err(|_| refuse())).collect()
}

/// Gives the builder a delay for each host of a mapping.
pub(crate) fn with_host_delays(
    builder: Builder,
    delays: Option<&Bound<'_, PyAny>>,
) -> PyResult<Builder> {
    let Some(delays) = delays else { return Ok(builder) };
    let refuse = |_| PyTypeError::new_err("host_delays must map hosts to seconds");
    delays.call_method0("items").map_err(refuse)?.try_iter()?.try_fold(builder, |builder, pair| {
        let (hosts, delay): (String, f64) = pair?.extract().map_err(refuse)?;
        Ok(builder.delay_for(hosts, seconds("a host's delay", delay)?))
    })
}
