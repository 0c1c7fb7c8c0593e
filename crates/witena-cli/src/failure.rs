//! Why a command stopped, and the exit status that says so.

use std::io;
use std::path::Path;

use witena::Error;
use witena_table::OutputFile;

pub const INTERRUPTED: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Refused(String),
    #[error("{place}: cannot write: {cause}")]
    Output { place: String, cause: io::Error },
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<witena::TableError> for Failure {
    fn from(error: witena::TableError) -> Self {
        Self::Library(error.into())
    }
}

impl Failure {
    /// For `map_err` on writes to a file, or to standard output.
    pub fn writing(path: Option<&Path>) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Output {
            place: path.map_or("standard output".into(), |path| path.display().to_string()),
            cause,
        }
    }

    pub fn status(&self) -> u8 {
        match self {
            // Whoever was reading, such as `head`, has all that they want.
            Self::Output { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe => 0,
            Self::Library(Error::Interrupted) => INTERRUPTED,
            Self::Usage(_)
            | Self::Library(Error::Settings(_) | Error::Kernel(_) | Error::KernelSyntax(_)) => 2,
            _ => 1,
        }
    }
}

/// Finds out before the work, and not after it, whether `output` can be written.
pub fn check_output(output: &Path, inputs: &[&Path]) -> Outcome {
    refuse_overwriting(output, inputs)?;
    let is_model_folder = output.join(witena::MANIFEST).is_file();
    // A pipe can be opened only once.
    if output.is_file() || output.is_dir() && !is_model_folder || !output.exists() {
        OutputFile::create(output).map_err(Failure::writing(Some(output)))?;
    }
    Ok(())
}

/// Refuses an output that would replace a file that the command reads.
pub fn refuse_overwriting(output: &Path, inputs: &[&Path]) -> Outcome {
    let same = |input: &Path| input.is_file() && input.canonicalize().ok() == output.canonicalize().ok();
    let of_a_model =
        output.extension().is_some_and(|ending| ending == "rows") || output.ends_with(witena::MANIFEST);
    let in_folder =
        |input: &Path| output.file_name().filter(|_| of_a_model).is_some_and(|name| same(&input.join(name)));
    if inputs.iter().any(|input| same(input) || in_folder(input)) {
        return Err(Failure::Usage(format!(
            "{}: the output would replace a file that is being read",
            output.display()
        )));
    }
    Ok(())
}
