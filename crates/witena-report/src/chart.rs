//! A chart as paths and labels, which the page's template writes as SVG. Classes in its style sheet give the colours.

use std::fmt::Write;

use crate::axis::Axis;

/// The width of a character in a label, in pixels.
const CHARACTER: f64 = 6.6;

/// Dots are dealt into this many paths, so that they darken where they pile up.
const DOT_LAYERS: usize = 6;

/// No chart has more dots than this.
pub const MOST_DOTS: usize = 2048;

/// How much of the page's width a figure takes.
#[derive(Debug, Clone, Copy)]
pub enum Width {
    Third,
    Half,
    Whole,
}

pub struct Figure {
    pub title: String,
    pub caption: String,
    pub class: &'static str,
    pub width: f64,
    pub height: f64,
    pub paths: Vec<Path>,
    pub labels: Vec<Label>,
}

pub struct Path {
    pub class: &'static str,
    pub outline: String,
    pub fill: Option<String>,
}

pub struct Label {
    pub class: &'static str,
    pub transform: String,
    pub text: String,
}

/// A figure being drawn, in the units of its axes.
pub struct Chart {
    pub x: Axis,
    pub y: Axis,
    pub figure: Figure,
    /// The plot's left, right, top and bottom, in pixels.
    pub frame: [f64; 4],
}

impl Chart {
    pub fn new(x: Axis, y: Axis, width: Width, height: f64) -> Self {
        Self::with_room(x, y, width, height, 0.0)
    }

    /// The same, with `room` on its right.
    pub fn with_room(x: Axis, y: Axis, width: Width, height: f64, room: f64) -> Self {
        let (class, width) = match width {
            Width::Third => ("third", 300.0),
            Width::Half => ("half", 460.0),
            Width::Whole => ("whole", 940.0),
        };
        let longest = |ticks: &[(f64, String)]| {
            CHARACTER * ticks.iter().map(|tick| tick.1.chars().count()).max().unwrap_or(0) as f64
        };
        let (top, bottom) = (8.0, height - 42.0);
        let rows = y.ticks(((bottom - top) / if y.has_names() { 13.0 } else { 32.0 }) as usize);
        let (left, right) =
            (longest(&rows) + if y.title.is_empty() { 12.0 } else { 30.0 }, width - 16.0 - room);
        let mut counts = (2..=if x.has_names() { (right - left) as usize / 20 } else { 12 })
            .rev()
            .map(|most| x.ticks(most));
        let apart = |ticks: &Vec<(f64, String)>| {
            ticks
                .windows(2)
                .all(|pair| (x.share(pair[1].0) - x.share(pair[0].0)) * (right - left) > longest(pair) + 14.0)
        };
        let columns = counts.find(apart).unwrap_or_else(|| x.ticks(2));

        let figure = Figure {
            title: String::new(),
            caption: String::new(),
            class,
            width,
            height,
            paths: Vec::new(),
            labels: Vec::new(),
        };
        let (mut chart, mut grid) = (Self { x, y, figure, frame: [left, right, top, bottom] }, String::new());
        for (value, text) in columns {
            let (across, _) = chart.place((value, 0.0));
            let _ = write!(grid, "M{across:.1} {top}V{}", bottom + 4.0);
            let half = 0.5 * CHARACTER * text.chars().count() as f64;
            chart.label_at("middle", (across.min(width - half), bottom + 17.0), text);
        }
        for (value, text) in rows {
            let (_, down) = chart.place((0.0, value));
            let _ = write!(grid, "M{:.1} {down:.1}H{right}", left - 4.0);
            chart.label_at("end", (left - 7.0, down + 4.0), text);
        }
        chart.path("grid", grid);
        chart.path("edge", format!("M{left:.1} {top}V{bottom}H{right}"));
        let fitted = |title: &str, pixels: f64| crate::format::clipped(title, (pixels / CHARACTER) as usize);
        let middle = 0.5 * (left + right);
        chart.label_at(
            "title",
            (middle, height - 6.0),
            fitted(&chart.x.title, 2.0 * (width - middle).min(middle)),
        );
        let (transform, text) = (
            format!("translate(12 {:.0})rotate(-90)", 0.5 * (top + bottom)),
            fitted(&chart.y.title, bottom + top),
        );
        chart.figure.labels.push(Label { class: "title", transform, text });
        chart
    }

    /// Where a point falls, in pixels.
    pub fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let [left, right, top, bottom] = self.frame;
        (left + self.x.share(x) * (right - left), bottom + self.y.share(y) * (top - bottom))
    }

    pub fn path(&mut self, class: &'static str, outline: String) {
        self.figure.paths.extend((!outline.is_empty()).then_some(Path { class, outline, fill: None }));
    }

    pub fn label_at(&mut self, class: &'static str, (across, down): (f64, f64), text: String) {
        self.figure.labels.push(Label {
            class,
            transform: format!("translate({across:.0} {down:.0})"),
            text,
        });
    }

    pub fn line(&mut self, class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        let steps = points.into_iter().map(|point| self.place(point)).enumerate();
        self.path(
            class,
            steps.map(|(i, (x, y))| format!("{}{x:.1} {y:.1}", if i == 0 { 'M' } else { 'L' })).collect(),
        );
    }

    /// The area between a lower and an upper curve over `xs`.
    pub fn band(
        &mut self,
        class: &'static str,
        xs: &[f64],
        ends: impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator + Clone,
    ) {
        let edges = xs.iter().copied().zip(ends);
        self.line(
            class,
            edges.clone().map(|(x, ends)| (x, ends.0)).chain(edges.rev().map(|(x, ends)| (x, ends.1))),
        );
    }

    /// The same `shape`, in relative path commands, at each of `points`.
    pub fn marks(&mut self, class: &'static str, shape: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let points = points.into_iter().filter(|point| !(point.0 + point.1).is_nan()).take(MOST_DOTS);
        let mut layers = vec![String::new(); DOT_LAYERS];
        for (i, (x, y)) in points.map(|point| self.place(point)).enumerate() {
            let _ = write!(layers[i % DOT_LAYERS], "M{x:.1} {y:.1}{shape}");
        }
        layers.into_iter().for_each(|layer| self.path(class, layer));
    }

    pub fn dots(&mut self, class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        self.marks(class, "h0", points);
    }

    /// The outline of the rectangle between two corners.
    pub fn rectangle(&self, from: (f64, f64), to: (f64, f64)) -> String {
        let ((left, bottom), (right, top)) = (self.place(from), self.place(to));
        format!("M{left:.1} {bottom:.1}H{right:.1}V{top:.1}H{left:.1}Z")
    }

    /// Fills an outline with the colour that lies this `share` of the way from dark blue to yellow.
    pub fn shade(&mut self, outline: String, share: f64) {
        // Lightness rises steadily, so the order survives grey print and colour blindness.
        const STOPS: [[f64; 3]; 5] = [
            [28.0, 36.0, 94.0],
            [36.0, 96.0, 150.0],
            [58.0, 153.0, 160.0],
            [150.0, 201.0, 140.0],
            [252.0, 240.0, 150.0],
        ];
        let along = share.clamp(0.0, 1.0) * 3.9999;
        let (below, above) = (STOPS[along as usize], STOPS[along as usize + 1]);
        let digits: String = (0..3)
            .map(|c| format!("{:02x}", (below[c] + along.fract() * (above[c] - below[c])) as u8))
            .collect();
        self.figure.paths.extend((!outline.is_empty()).then(|| Path {
            class: "shade",
            outline,
            fill: Some(format!("#{digits}")),
        }));
    }

    pub fn finish(self, title: impl Into<String>, caption: impl Into<String>) -> Figure {
        Figure { title: title.into(), caption: caption.into(), ..self.figure }
    }
}
