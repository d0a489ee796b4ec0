//! Makes words, lines and paragraphs of glyphs, by the gaps between them.

use std::panic::resume_unwind;
use std::time::Instant;

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::kurbo::{Affine, BezPath, Point};
use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
};

use crate::error::{Error, MAX_SIZE};

/// Each use of a form clips once, and forms that use each other can multiply without end.
const MAX_CLIPS_IN_PAGE: u32 = 100_000;
/// A glyph's own units in an em.
const EM: f64 = 1000.0;
/// The gaps that part words, lines and paragraphs, in ems.
const WORD: f64 = 0.12;
const LINE: f64 = 0.7;
const PARAGRAPH: f64 = 1.7;
/// A digit that stands so far above or below its neighbour is no part of the same number.
const SCRIPT: f64 = 0.12;

pub(super) struct Typesetter {
    text: String,
    /// Where the last run began, and where its last glyph ended.
    start: Option<Affine>,
    end: Point,
    clips: u32,
    deadline: Instant,
}

impl Typesetter {
    pub(super) fn new(deadline: Instant) -> Self {
        Self { text: String::new(), start: None, end: Point::ZERO, clips: 0, deadline }
    }

    pub(super) fn end_page(&mut self) {
        self.text.push_str("\n\n");
        (self.start, self.clips) = (None, 0);
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    /// A device cannot return an error. Unlike a panic, this prints nothing.
    fn stop_at_limit(&self) {
        if self.text.len() > MAX_SIZE
            || self.clips > MAX_CLIPS_IN_PAGE
            || Instant::now() > self.deadline
        {
            resume_unwind(Box::new(Error::TooComplex));
        }
    }

    fn add(&mut self, characters: &str, place: Affine, width: f64) {
        let origin = place * Point::ZERO;
        let (em, gap) = (place * Point::new(EM, 0.0) - origin, origin - self.end);
        let (along, across) = (gap.dot(em) / em.hypot2(), gap.cross(em).abs() / em.hypot2());
        let is_number =
            self.text.ends_with(char::is_numeric) && characters.starts_with(char::is_numeric);
        self.text.push_str(match across {
            _ if across > PARAGRAPH => "\n\n",
            _ if across > LINE => "\n",
            _ if !(-1.0..=WORD).contains(&along) || is_number && across > SCRIPT => " ",
            _ => "",
        });
        for c in characters.chars() {
            match c {
                'ﬀ'..='ﬄ' => {
                    self.text.push_str(["ff", "fi", "fl", "ffi", "ffl"][c as usize - 'ﬀ' as usize])
                }
                _ => self.text.push(if c.is_control() { ' ' } else { c }),
            }
        }
        self.end = place * Point::new(width, 0.0);
    }
}

impl<'a> Device<'a> for Typesetter {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        // Text that is both filled and stroked comes twice.
        let start = run.glyphs().first().map(|glyph| props.transform * glyph.transform());
        if std::mem::replace(&mut self.start, start) == start && matches!(mode, DrawMode::Stroke(_))
        {
            return;
        }
        for glyph in run.glyphs() {
            let characters = match glyph.as_unicode() {
                Some(BfString::Char(c)) => c.into(),
                Some(BfString::String(characters)) => characters,
                None => char::REPLACEMENT_CHARACTER.into(),
            };
            let width = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            self.add(
                &characters,
                props.transform * glyph.transform(),
                width.map_or(EM / 2.0, f64::from),
            );
            self.stop_at_limit();
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        self.clips += 1;
        self.stop_at_limit();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
    fn pop_clip(&mut self) {}
}
