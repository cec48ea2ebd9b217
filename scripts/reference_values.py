#!/usr/bin/env python3
"""Work out with astropy and mocpy what the Go tests of sky geometry should find.

Each command prints one JSON object. It chooses its own positions, from a fixed
seed, where mistakes are likely: at RA 0, at the poles and beside every edge.

  cells           positions, and the nested HEALPix cell of order 29 of each
  cones           cones, positions, and each position's hits with their angles
  watchlist FILE  the positions in a table, given the names of its columns
  watchmap FILE   a map's area, positions, and whether each is inside

Positions are [RA, Dec] in degrees; radii and angles are in arcsec.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import astropy.units as u  # type: ignore[import-untyped]
import numpy as np
from astropy.coordinates import SkyCoord  # type: ignore[import-untyped]
from astropy.io import ascii as ascii_table  # type: ignore[import-untyped]
from astropy.io import fits
from mocpy import MOC  # type: ignore[import-untyped]
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Answer = dict[str, Any]

MAX_ORDER = 29
MAX_RADIUS = 1800.0

# HEALPix changes its projection at this declination.
CAP_EDGE = float(np.degrees(np.arcsin(2 / 3)))

rng = np.random.default_rng(1)


def anywhere(count: int) -> SkyCoord:
    """Return positions spread evenly over the sky."""
    dec = np.degrees(np.arcsin(rng.uniform(-1, 1, count)))
    return SkyCoord(rng.uniform(0, 360, count), dec, unit="deg")


def awkward(repeats: int) -> SkyCoord:
    """Return the poles and the seams of the sky, each several times."""
    ra, dec = np.meshgrid(
        [0, 90, 180, 359.99999], [-90, -89.7, -CAP_EDGE, 0, 45, CAP_EDGE, 89.99, 90]
    )
    return SkyCoord(np.repeat(ra, repeats), np.repeat(dec, repeats), unit="deg")


def moved(start: SkyCoord, arcsec: Floats) -> SkyCoord:
    """Return positions at the given distances from start, in any direction."""
    direction = rng.uniform(0, 360, len(start)) * u.deg
    return start.directional_offset_by(direction, arcsec * u.arcsec)


def log_uniform(low: float, high: float, count: int) -> Floats:
    """Return numbers spread evenly over orders of magnitude."""
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def joined(*parts: SkyCoord) -> SkyCoord:
    """Return several arrays of positions as one."""
    ra = np.concatenate([part.ra.deg for part in parts])
    dec = np.concatenate([part.dec.deg for part in parts])
    return SkyCoord(ra, dec, unit="deg")


def pairs(positions: SkyCoord) -> list[tuple[float, float]]:
    """Return positions in the form in which they are printed."""
    return list(zip(positions.ra.deg, positions.dec.deg, strict=True))


def cells() -> Answer:
    """Return positions and their cells."""
    seams = awkward(30)
    positions = joined(anywhere(2000), moved(seams, log_uniform(1, 3600, len(seams))))
    found = [
        int(MOC.from_lonlat(ra, dec, max_norder=MAX_ORDER).to_depth29_ranges[0, 0])
        for ra, dec in zip(positions.ra[:, None], positions.dec[:, None], strict=True)
    ]
    return {"positions": pairs(positions), "cells": found}


def cones() -> Answer:
    """Return cones, and the hits of positions inside and just outside each."""
    seams = awkward(25)
    near_seams = moved(seams, log_uniform(0.1, 3600, len(seams)))
    centres = joined(anywhere(500), awkward(2), near_seams)
    radii = np.minimum(log_uniform(0.5, 2 * MAX_RADIUS, len(centres)), MAX_RADIUS)
    positions = joined(
        awkward(1), *(moved(centres, radii * scale) for scale in (0.4, 0.999, 1.001))
    )
    angles = positions[:, None].separation(centres[None, :]).arcsec
    hits = [
        [{"cone": int(i), "arcsec": row[i]} for i in np.flatnonzero(row <= radii)]
        for row in angles
    ]
    return {
        "centres": pairs(centres),
        "radii": radii.tolist(),
        "positions": pairs(positions),
        "hits": hits,
    }


def watchlist(path: Path, ra: str, dec: str) -> Answer:
    """Return the positions in a table. RA is in hours if it is not a number."""
    table = ascii_table.read(path, encoding="utf-8")
    ra_unit = u.deg if table[ra].dtype.kind == "f" else u.hourangle
    return {"positions": pairs(SkyCoord(table[ra], table[dec], unit=(ra_unit, u.deg)))}


def read_map(path: Path, probability: float) -> MOC:
    """Read a MOC, or cut a multi-order sky map."""
    table, header = fits.getdata(path, 1, header=True)
    if header.get("TTYPE2") != "PROBDENSITY":
        return MOC.from_fits(path)
    # from_multiordermap_fits_file would add an arbitrary part of the cell that
    # crosses the level. This keeps whole cells, as Lasair's 90% maps do.
    return MOC.from_valued_healpix_cells(
        table["UNIQ"].astype(np.uint64),
        table["PROBDENSITY"].astype(np.float64),
        max_depth=header["MOCORDER"],
        values_are_densities=True,
        cumul_to=probability,
    )


def watchmap(path: Path, probability: float) -> Answer:
    """Return a map's area, and which of many positions near its edges are in it."""
    moc = read_map(path, probability)
    # The first and last of the finest cells of a range lie in its corners.
    ranges = moc.to_depth29_ranges
    ends = np.concatenate([ranges[:, 0], ranges[:, 1] - np.uint64(1)])
    corners = [
        MOC.from_depth29_ranges(
            MAX_ORDER, np.array([[cell, cell + np.uint64(1)]])
        ).barycenter()
        for cell in rng.choice(ends, 200)
    ]
    starts = SkyCoord(
        np.repeat([corner.ra.deg for corner in corners], 25),
        np.repeat([corner.dec.deg for corner in corners], 25),
        unit="deg",
    )
    near_edges = moved(starts, log_uniform(1e-4, 3600, len(starts)))
    positions = joined(anywhere(5000), near_edges)
    return {
        "area": moc.sky_fraction * (4 * np.pi * u.sr).to_value(u.deg**2),
        "positions": pairs(positions),
        "inside": moc.contains_skycoords(positions).tolist(),
    }


def main() -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    commands.add_parser("cells").set_defaults(run=cells)
    commands.add_parser("cones").set_defaults(run=cones)

    command = commands.add_parser("watchlist")
    command.add_argument("path", type=Path)
    command.add_argument("ra")
    command.add_argument("dec")
    command.set_defaults(run=watchlist)

    command = commands.add_parser("watchmap")
    command.add_argument("path", type=Path)
    command.add_argument("--probability", type=float, default=0.9)
    command.set_defaults(run=watchmap)

    arguments = vars(parser.parse_args())
    run = arguments.pop("run")
    json.dump(run(**arguments), sys.stdout)


if __name__ == "__main__":
    main()
