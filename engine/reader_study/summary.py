"""A study's plan, and the answer to its question, in words."""

from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.noninferiority import NonInferiority
from lesionlens.engine.reader_study.plan import DESIGN_NAMES, StudyPlan
from lesionlens.engine.reader_study.study import ReaderStudy


def plan_rows(study: ReaderStudy) -> list[tuple[str, str]]:
    plan, lock, model = study.plan, study.lock, study.plan.model
    washout = f", {plan.washout_days} days apart" * (plan.design == "counterbalanced")
    practice = len(study.cases) - len(study.scored_cases)
    arms = "every arm" if plan.clinical_arms == "all" else "the aided arm"
    rows = {
        "Locked": lock and f"{lock.at:%Y-%m-%d %H:%M %Z}, fingerprint {lock.fingerprint}",
        "Task": plan.task,
        "Design": DESIGN_NAMES[plan.design] + washout,
        "Cases": f"{len(study.scored_cases)}, and {practice} for practice",
        "Readers": ", ".join(
            f"{name} ({study.experience[name]})" if name in study.experience else name
            for name in study.readers
        ),
        "Primary figure of merit": f"{plan.fom}, two-sided at 0.05",
        "Non-inferiority margin": f"{plan.margin:g}" if plan.margin else "None",
        "Rating scale": f"{plan.scale}; a case is called from {plan.positive_from}",
        "Case score": plan.case_scale and str(plan.case_scale),
        "Clinical information": plan.clinical and f"{', '.join(plan.clinical)}; in {arms}",
        "Subgroups": ", ".join(plan.subgroups),
        "Hit rule": str(plan.hit_rule),
        "Model": model and f"{model.name}, hash {model.content_hash}",
        "Suggestions": "Shown in the aided arm" * plan.suggestions,
        "Seed of the orders": str(plan.seed),
    }
    return [(name, text) for name, text in rows.items() if text]


def planned_sentences(plan: StudyPlan, analysis: Analysis) -> list[str]:
    """The conclusion, and the planned test of non-inferiority if this is the planned figure."""
    sentences = [wording.conclusion(analysis)]
    if analysis.fom != plan.fom:
        sentences.append(f"This is a secondary analysis: the locked plan names {plan.fom}.")
    elif plan.margin and analysis.primary:
        difference = analysis.primary.difference("aided", "unaided")
        sentences.append(wording.non_inferiority(NonInferiority(difference, plan.margin)))
    return sentences
