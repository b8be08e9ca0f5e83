/// <summary>The minimal standard generator. Its twin in parity.py gives both games the same starts.</summary>
class SharedRandom(int stream) : System.Random
{
    const long Modulus = int.MaxValue;
    long state = (stream + 1) * 123456789L % Modulus;

    public override double NextDouble() => (double)(state = state * 48271 % Modulus) / Modulus;
    public override int Next(int high) => Next(0, high);
    public override int Next(int low, int high) => low + (int)(NextDouble() * (high - low));
}
