-- From version 1 of the project format to version 2. A new project is made by running both files.

-- A result as it was approved. Nothing that happens later changes it.
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    result TEXT NOT NULL                   -- JSON: quantities, method, notes, and who approved them when
);

ALTER TABLE loops ADD examination TEXT;    -- JSON: the patient, date and stress stage, from the DICOM header
ALTER TABLE loops ADD scale REAL;          -- a pixel's width in millimetres, where a person calibrated it
ALTER TABLE loops ADD locked INTEGER NOT NULL DEFAULT 0;  -- kept out of training, with all of this patient's loops
ALTER TABLE loops ADD approval INTEGER REFERENCES approvals;  -- shared by the views of one result
-- A loop that is its own partner was chosen to stand alone.

ALTER TABLE contours ADD made_by TEXT;     -- the person who traced, approved or imported it
ALTER TABLE contours ADD model TEXT;       -- the model that proposed it, if it was approved as it was
ALTER TABLE proposals ADD model TEXT;

-- Readers' contours, references and frozen runs. Neither training nor results use them.
CREATE TABLE contour_sets (
    loop INTEGER NOT NULL REFERENCES loops,
    name TEXT NOT NULL,
    details TEXT NOT NULL,                 -- JSON: who or what made it, and when
    arrays BLOB NOT NULL,                  -- frames and contours_px
    PRIMARY KEY (loop, name)
);

ALTER TABLE mr_studies ADD uid TEXT;       -- which examination, in a folder that holds several
ALTER TABLE mr_studies ADD examination TEXT;
ALTER TABLE mr_studies ADD ed INTEGER;     -- the phases, where a person chose them
ALTER TABLE mr_studies ADD es INTEGER;
ALTER TABLE mr_studies ADD summary TEXT;   -- JSON: the result of its latest fit
ALTER TABLE mr_studies ADD approval INTEGER REFERENCES approvals;
ALTER TABLE mr_studies ADD approved_run INTEGER;

ALTER TABLE mr_fits ADD run INTEGER;       -- shared by the phases of one fit of the whole cycle
UPDATE mr_fits SET run = id, details = json_set(
    details, '$.chosen', json((SELECT chosen FROM mr_studies WHERE mr_studies.id = study))
);

-- Outlines that a person drew. A model never writes here, and they hold for every fit of the study.
CREATE TABLE mr_contours (
    study INTEGER NOT NULL REFERENCES mr_studies,
    phase INTEGER NOT NULL,
    stack INTEGER NOT NULL,
    plane INTEGER NOT NULL,
    structure TEXT NOT NULL,
    made_at TEXT NOT NULL,
    made_by TEXT NOT NULL,
    points BLOB NOT NULL,                  -- segments_px; none where the structure is not in the plane
    PRIMARY KEY (study, phase, stack, plane, structure)
);

-- Approved studies that the model is rebuilt with. The model that they are added to has the kind 'mr.base'.
CREATE TABLE mr_training (
    study INTEGER PRIMARY KEY REFERENCES mr_studies,
    arrays BLOB NOT NULL                   -- images and labels at ED and ES
);

-- Changing a contour, phase, pairing or scale withdraws an approval, in the same transaction.
CREATE TRIGGER contour_set AFTER INSERT ON contours BEGIN
    UPDATE loops SET approval = NULL WHERE approval = (SELECT approval FROM loops WHERE id = NEW.loop);
END;
CREATE TRIGGER contour_cleared AFTER DELETE ON contours BEGIN
    UPDATE loops SET approval = NULL WHERE approval = (SELECT approval FROM loops WHERE id = OLD.loop);
END;
CREATE TRIGGER loop_changed AFTER UPDATE OF beats, partner, scale, removed ON loops
WHEN (OLD.beats, OLD.partner, OLD.scale, OLD.removed) IS NOT (NEW.beats, NEW.partner, NEW.scale, NEW.removed) BEGIN
    UPDATE loops SET approval = NULL WHERE approval = OLD.approval;
END;
CREATE TRIGGER mr_contour_set AFTER INSERT ON mr_contours BEGIN
    UPDATE mr_studies SET approval = NULL, approved_run = NULL, summary = NULL WHERE id = NEW.study;
END;
CREATE TRIGGER mr_contour_cleared AFTER DELETE ON mr_contours BEGIN
    UPDATE mr_studies SET approval = NULL, approved_run = NULL, summary = NULL WHERE id = OLD.study;
END;
CREATE TRIGGER mr_phases_changed AFTER UPDATE OF ed, es ON mr_studies
WHEN (OLD.ed, OLD.es) IS NOT (NEW.ed, NEW.es) BEGIN
    UPDATE mr_studies SET approval = NULL, approved_run = NULL, summary = NULL WHERE id = NEW.id;
END;
