// ML-Agents names these types, and sends no analytics from a player.
namespace UnityEngine.Analytics;

public interface IAnalytic
{
    public interface IData { }
}
