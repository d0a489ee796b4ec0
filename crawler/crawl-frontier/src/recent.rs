//! A cache of bounded size, for the names that come up again and again.

use foldhash::HashMap;

/// About how much memory each of the two generations takes.
const GENERATION: usize = 4 << 20;

/// What is used moves to the young generation. When that is full, the old one is dropped.
#[derive(Debug, Default)]
pub(crate) struct Recent<V> {
    young: HashMap<Box<str>, V>,
    old: HashMap<Box<str>, V>,
    bytes: usize,
}

impl<V: Copy> Recent<V> {
    pub(crate) fn get(&mut self, name: &str) -> Option<V> {
        if let Some(value) = self.young.get(name) {
            return Some(*value);
        }
        let value = self.old.remove(name)?;
        self.put(name, value);
        Some(value)
    }

    pub(crate) fn put(&mut self, name: &str, value: V) {
        if self.bytes > GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
            self.bytes = 0;
        }
        self.bytes += name.len() + 64;
        self.young.insert(name.into(), value);
    }

    /// For a name that may never come up again. It is not taken if it could push another out.
    #[cfg(feature = "folder")]
    pub(crate) fn put_if_room(&mut self, name: &str, value: V) {
        if self.old.is_empty() && self.bytes < GENERATION {
            self.put(name, value);
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.young.remove(name);
        self.old.remove(name);
    }
}
